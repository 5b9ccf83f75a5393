"""Whatever a stored file holds, reading and gating it gives a value or a refusal."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest

from digline.core.analysis.diff import diff
from digline.core.basics.refusal import RefusedError
from digline.core.formats.baselines import dump, migrate_format1
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.blockers import promotion_blockers
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.lifecycle.results import SuiteResult
from digline.report.terminal import summary
from digline.runs.merging import merge
from digline.store.workspace import Workspace

STRANGE = [
    *(None, True, 0, -1, 1, 0.5, 2, 10**9, 1e308, "", "x", "tone", "pass", "error", "judged"),
    *([], [0], [1, 0], [0, 0], [3, 2], [0.1 * (n % 10) for n in range(500)], {}, {"a": None}),
]


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def damaged(data, draw):
    lines = data.splitlines(keepends=True)
    results = [n for n, line in enumerate(lines) if re.match(b'{"type":"(?!sample)', line)]
    at = draw.choice(
        results if draw.random() < 0.9 else [n for n, line in enumerate(lines) if line[:1] == b"{"]
    )
    way = draw.randrange(10)
    if way == 0:
        lines.insert(draw.randrange(len(lines)), lines[at]) if draw.random() < 0.5 else lines.pop(
            at
        )
    elif way == 1:
        cut = draw.randrange(len(lines[at]))
        lines[at] = lines[at][:cut] + draw.randbytes(draw.randrange(2)) + lines[at][cut + 1 :]
    else:
        record = json.loads(lines[at])
        parent, key = draw.choice(list(places(record)))
        if way < 5:
            del parent[key]
        else:
            parent[key] = draw.choice(STRANGE)
        lines[at] = json.dumps(record, separators=(",", ":")).encode() + b"\n"
    return b"".join(lines)


def use(suite_store, key):
    baseline, run = suite_store.baseline().run, suite_store.run(key)
    file = suite_store.run_file(key)
    file.header(), file.plan(), file.code(), file.samples("refund")
    for new, old in ((run, baseline), (baseline, run)):
        comparison = compare(new, old)
        summary.suite_lines(SuiteResult(new, comparison, suite_store.store.root), Path.cwd())
        list(summary.details(comparison, verbose=True)), list(summary.red_cases(comparison))
        diff(new, old)
    if not promotion_blockers(run):
        to_baseline(run, baseline, "now")
    if run.header.shard:
        for merged in merge(Workspace(suite_store.store.project), [suite_store.runs_folder]).suites:
            suite_store.run_file(merged.run.header.key).path.unlink()


@pytest.fixture
def suite_store(tmp_path):
    shutil.copytree(Path(__file__).with_name("format1") / "store", tmp_path / ".digline")
    return Workspace(tmp_path).pick("triage")


def test_a_damaged_run_or_baseline_gives_a_value_or_a_refusal(suite_store):
    refused, trials = 0, 600
    for seed in range(trials):
        if seed == trials // 2:
            migrated = migrate_format1(suite_store.baseline().run)
            suite_store.baseline_path.write_bytes(b"".join(dump(migrated)))
        draw = random.Random(seed)
        key = draw.choice(suite_store.run_keys())
        path = draw.choice([suite_store.baseline_path, suite_store.run_file(key).path])
        whole = path.read_bytes()
        path.write_bytes(damaged(whole, draw))
        try:
            use(suite_store, key)
        except RefusedError:
            refused += 1
        path.write_bytes(whole)
    assert 0 < refused < trials


def test_a_line_nested_beyond_reason_is_refused(suite_store):
    key = suite_store.run_keys()[-1]
    nested = b'{"type":"sample","case":"refund","index":0,"response":{"output":%s}}\n'
    with suite_store.run_file(key).path.open("ab") as file:
        file.write(nested % (b"[" * 100_000 + b"]" * 100_000))
    with pytest.raises(RefusedError, match="damaged at line"):
        use(suite_store, key)


def test_a_newer_format_is_refused_with_the_way_out(suite_store):
    path = suite_store.baseline_path
    path.write_bytes(path.read_bytes().replace(b'"format":1', b'"format":4,"novel":true'))
    with pytest.raises(RefusedError, match=r"format version 4.*upgrade digline-harness"):
        suite_store.baseline()


def test_a_baseline_that_is_a_git_lfs_pointer_is_named(project):
    project.suite()
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
    project.write(".digline/default/baselines/support.jsonl", pointer)
    project.pytest().stderr.fnmatch_lines(["*support.jsonl is a Git LFS pointer*git lfs pull*"])
    assert project.calls() == []
