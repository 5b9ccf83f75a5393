"""Two branches' baselines, merged by git itself."""

import random
import re
import subprocess

from msgspec.structs import replace

from digline.core.formats import baselines
from digline.core.gate.case import Gate
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.blockers import changed_cases
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.records.documents import CheckRule
from tests.support.documents import NOW, RULES, baseline_of, run_of

IDS = [f"c{number:03}" for number in range(1, 201)]
BASE = baseline_of(**dict.fromkeys(IDS, 1))


def approving(key, scores, removed=()):
    others = dict.fromkeys((id for id in IDS if id not in removed), "deselected")
    run = run_of(key=f"20260202-000000-{key:04x}", **{**others, **scores})
    return to_baseline(replace(run, header=replace(run.header, changed_only=True)), BASE, NOW)


def merged(folder, ours, theirs, *flags):
    for name, baseline in (("ours", ours), ("base", BASE), ("theirs", theirs)):
        (folder / name).write_bytes(b"".join(baselines.dump(baseline)))
    command = ["git", "merge-file", "-p", *flags, "ours", "base", "theirs"]
    return subprocess.run(command, cwd=folder, capture_output=True).stdout


def test_branches_that_approve_different_cases_merge(tmp_path):
    clean = 0
    for seed in range(200):
        draw = random.Random(seed)
        start = draw.randrange(190)
        chosen = IDS[start : start + 8] if seed % 2 else draw.sample(IDS, 8)  # neighbours, or any
        fresh = [f"c{201 + seed + n}" for n in range(6)]
        sides = [
            (
                dict.fromkeys(chosen[side:6:2][: draw.randint(1, 3)], 0)
                | dict.fromkeys(fresh[side::2][: draw.randint(seed % 3 > 0, 3)], 1),
                chosen[6 + side :: 2][: draw.random() < 0.3],
            )
            for side in (0, 1)
        ]
        text = merged(tmp_path, approving(1, *sides[0]), approving(2, *sides[1]))
        baseline = baselines.load(text, "merged")
        if not baseline.has_markers:
            clean += 1
            expected = dict.fromkeys(IDS, 1) | sides[0][0] | sides[1][0]
            for id in sides[0][1] + sides[1][1]:
                del expected[id]
            assert {id: case.verdicts[0].score for id, case in baseline.cases.items()} == expected
    assert clean >= 190, clean


def test_either_side_of_each_hunk_leaves_a_baseline_that_opens(tmp_path):
    hunk = re.compile(rb"^<<<<<<<[^\n]*\n(.*?)^=======\n(.*?)^>>>>>>>[^\n]*\n", re.M | re.S)
    for seed in range(40):
        draw = random.Random(seed)
        near = list(BASE.entries)[seed : seed + 8]
        sides = [
            approving(
                key, dict.fromkeys([*draw.sample(near[:6], 5), "new"], key / 4), near[5 + key :]
            )
            for key in (1, 2)
        ]
        text = merged(tmp_path, *sides)
        assert baselines.load(text, "merged").conflicts
        for_either = baselines.load(merged(tmp_path, *sides, "--diff3"), "merged")
        assert for_either.conflicts == baselines.load(text, "merged").conflicts
        settled = baselines.load(hunk.sub(lambda found: found[draw.choice((1, 2))], text), "f")  # noqa: B023
        assert not settled.has_markers and len(settled.cases) >= 198


def test_an_entry_from_a_branch_with_other_checks_keeps_only_the_verdicts_that_still_pair():
    rules = replace(RULES, checks=(CheckRule("ok", "edited", 1.0),))
    mixed = baselines.assemble(replace(BASE.stored, rules=rules), BASE.entries)
    run = run_of(rules, c001=1)
    assert Gate(rules, mixed).compare_case(run.cases["c001"]).outcome == "new"
    assert changed_cases(run, mixed) == {"c001"}


def test_a_case_that_a_merge_left_without_a_verdict_is_named():
    rules = replace(RULES, checks=(CheckRule("ok", "edited", 1.0),))
    mixed = baselines.assemble(replace(BASE.stored, rules=rules), BASE.entries)
    run = run_of(rules, c001=1, added=1)
    [note] = [note for note in compare(run, mixed).notes if "no approved verdict" in note]
    assert note.endswith("--digline-changed: c001")
    assert not any("no approved verdict" in note for note in compare(run, BASE).notes)
