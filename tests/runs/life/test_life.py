"""A team's life with one suite: seeded walks through its steps, in which every promise is held.

On a model with one reply to each request the verdict is the true one and the live one, no answered
request is paid for again, what was approved opens whole, and no case data is in `--json`.
`DIGLINE_TEST_WALKS=40` takes more walks, with the rarer steps too. A failure prints its story.
"""

import contextlib
import itertools
import json
import os
import random
import re
import shlex
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from tests.runs.life.checkout import BASELINE, MARKER, Checkout, is_steady, reply_to
from tests.support.model_server import ModelServer, Raw

WALKS = int(os.environ.get("DIGLINE_TEST_WALKS", "0"))
#: Where the answers are, how many samples a case has, and how many calls are made at once.
SETTINGS = [
    ("repository", 5, 1),
    ("url", 5, 4),
    ("local", 5, 1),
    ("repository", 1, 4),
    ("repository", 5, 4),
    ("url", 1, 1),
    ("local", 1, 1),
]
KINDS = ["plain", "chain", "stream", "talk", "flaky"]


class Team:
    """What all checkouts share: the model, the bucket, and the story so far."""

    def __init__(self, project, digline, monkeypatch, server, folder, answers, samples):
        self.digline, self.answers, self.samples = digline, answers, samples
        self._project, self._monkeypatch, self._server = project, monkeypatch, server
        self._folder, self._numbers = folder, itertools.count()
        self.at_the_url, self.shares_as_it_pays = set(), False
        self.story, self.seen = [], Counter()
        #: The model kills the run in place of answering this many requests from now.
        self.kill_at = None
        server.answer = self._answer
        paths = {"BUCKET": folder / "bucket", "ANSWERED": folder / "answered"}
        for name, value in (server.environment | paths).items():
            monkeypatch.setenv(name, str(value))

    def log(self, line):
        self.story.append(line)

    def new_folder(self, name):
        return self._folder / f"{name}{next(self._numbers)}"

    def _answer(self, asked):
        if self.kill_at is not None and len(self._server.asked) >= self.kill_at:
            self._process.kill()
            return Raw(500)
        return reply_to(asked.headers["user-agent"], asked.body["model"], texts_of(asked))

    def pytest(self, folder, *flags, spawn=False):
        """The result, the requests that were paid for, and all that had a reply."""
        self._monkeypatch.chdir(folder)
        (log := self._folder / "answered").write_text("")
        self.log(f"{folder.name}: pytest {shlex.join(flags)}")
        flags = "-p", "no:cacheprovider", *flags
        if spawn:
            self._process = self._project.start(folder, "--rootdir", folder, *flags)
            lines = self._process.communicate()[0].splitlines()
            result = pytest.RunResult(self._process.returncode, lines, [], 0)
        else:
            result = self._project.pytest(*flags)
        result.text = result.stdout.str() + result.stderr.str()
        asked = self._server.requests()
        paid = [(a.headers["user-agent"], a.body["model"], *texts_of(a)) for a in asked]
        said = re.findall(r"^(?:support: |ERROR: |  - it ).*", result.text, re.M)
        self.log(f"    exit {int(result.ret)}, {len(paid)} paid, {said[-2:]}")
        return result, paid, {tuple(json.loads(line)) for line in log.read_text().splitlines()}

    def forget_requests(self):
        self._server.requests()

    @contextlib.contextmanager
    def another_bucket(self):
        """A copy, so that what happens meanwhile leaves the team's own as it is."""
        with self._monkeypatch.context() as patch:
            if (bucket := self._folder / "bucket").exists():
                patch.setenv("BUCKET", str(shutil.copytree(bucket, self.new_folder("bucket"))))
            yield


def texts_of(asked):
    return [message["content"] for message in asked.body["messages"]]


class Life:
    """The steps. `here` is the checkout in which the team works."""

    def __init__(self, team, monkeypatch, seed, concurrency):
        self.team, self.monkeypatch, self.draw = team, monkeypatch, random.Random(seed)
        self.here = here = Checkout(team, team.new_folder("home"))
        answers = "file://${BUCKET}" if team.answers == "url" else team.answers
        settings = {"answers": answers, "samples": team.samples, "concurrency": concurrency}
        here.write("settings.json", json.dumps(settings))
        shutil.copy(Path(__file__).with_name("shop.py"), here.path / "test_support.py")
        here.write("pytest.ini", "[pytest]\n")
        here.write("prompt/tone", "Be kind.")
        here.write("prompt/rules", "Be true.")
        here.write("checks/longest", "900")
        here.write("checks/judged", "yes" * (team.samples > 1))
        for kind in self.draw.sample(KINDS, 3):
            self.add_case(here, kind)
        here.git("init", "-q")
        assert here.promote().ret == 0
        here.commit()

    def word(self):
        return f"{self.draw.randrange(10**6):06}"

    def choose(self, count=1):
        """Some cases, and the flags that select them."""
        ids = self.draw.sample(self.here.ids, count)
        return ids, ("-k", " or ".join(ids))

    # Edits

    def add_case(self, at, kind=None):
        at.write(f"cases/{kind or self.draw.choice(KINDS)}{self.word()}", f"{MARKER} first")

    def edit_case(self, at):
        at.write(f"cases/{self.draw.choice(at.ids)}", f"{MARKER} {self.word()}")

    def add_or_remove_case(self, at):
        if len(at.ids) < 4:
            return self.add_case(at)
        self.team.log(f"{at.path.name}: remove {(id := self.draw.choice(at.ids))}")
        (at.path / "cases" / id).unlink()
        (at.path / "suspended" / id).unlink(missing_ok=True)

    def suspend_or_restore(self, at):
        if suspended := list(at.path.glob("suspended/*")):
            self.team.log(f"{at.path.name}: restore all")
            for path in suspended:
                path.unlink()
        else:
            at.write(f"suspended/{self.draw.choice(at.ids)}", "")

    def edit_prompt(self, at):
        """Each half may say "hurry" with no harm, but not both."""
        said = self.draw.choice(["Be kind", "Be kind", "Do hurry", "Do hurry", "Be brief"])
        at.write(f"prompt/{self.draw.choice(['tone', 'rules'])}", f"{said} {self.word()}.")

    def edit_passage(self, at):
        said = self.draw.choice(["sound", "sound", "unhelpful", "brief"])
        at.write(f"passages/{self.draw.choice(at.ids)}", f"{said} {self.word()}")

    def edit_parser(self, at):
        parser = self.draw.choice(["sound", "polite", "garbling", "garbling", "lossy", "raising"])
        if steady := list(filter(is_steady, at.ids)):
            at.write(f"parsers/{self.draw.choice(steady)}", parser)

    def edit_check(self, at):
        edits = [("longest", str(self.draw.randrange(800, 999)))]
        if self.team.samples > 1:
            edits += [
                ("criteria", self.word()),
                ("judged", "" if at.read("checks/judged") else "y"),
            ]
        name, text = self.draw.choice(edits)
        at.write(f"checks/{name}", text)

    def mend(self, at, everything=True):
        for path in [*at.path.glob("parsers/*"), *at.path.glob("passages/*")]:
            if everything or path.read_text() == "raising":
                self.team.log(f"{at.path.name}: remove {path.parent.name}/{path.name}")
                path.unlink()

    EDITS = (
        *(edit_case, add_or_remove_case, edit_check, suspend_or_restore, mend),
        *(edit_prompt, edit_passage, edit_parser) * 2,
    )

    # Runs

    def run_whole(self):
        self.here.gate_beside_live()
        assert not self.here.gate().paid

    def run_chosen(self):
        self.here.gate_beside_live(*self.choose(2)[1])

    def run_quick(self):
        self.here.gate_beside_live("--digline-quick")

    def run_live(self):
        assert self.here.gate("--digline-live").ret == self.here.gate().ret

    def run_in_workers(self):
        self.here.gate("-p", "xdist.plugin", "-n", "2")
        assert not self.here.gate().paid

    def run_in_shards(self):
        """Their jobs pay, and the checkout that merges them does not pay again."""
        here = self.here
        jobs = [here.clone() if self.team.answers != "local" else here for _ in range(2)]
        for number, job in enumerate(jobs, 1):
            job.pytest(f"--digline-shard={number}/2")
        files = [str(job.path / ".digline") for job in jobs if job is not here]
        code, said = self.team.digline("-C", str(here.path), "merge", *files)
        assert code in (0, 1, 2), said
        here.paid.update(*(job.paid for job in jobs))
        merged = here.outcomes()
        here.gate()
        assert here.outcomes() == merged

    def rejudge(self):
        self.here.gate()
        self.edit_check(self.here)
        self.here.pytest("--digline-rejudge=latest")
        self.here.gate_beside_live()

    def blame(self):
        """What it draws is its own: the gate is as it was."""
        self.here.gate()
        outcomes = self.here.outcomes()
        self.here.json("blame", "--max-calls", "40")
        self.team.forget_requests()
        assert not self.here.gate().paid
        assert self.here.outcomes() == outcomes

    def kill_a_run(self):
        self.edit_prompt(self.here)
        self.team.kill_at = self.draw.randint(1, self.team.samples + 1)
        assert self.here.pytest(killed=True).ret == -signal.SIGKILL
        self.team.kill_at = None
        self.here.gate(*self.draw.choice([(), ("--digline-resume",)]))

    # Promotions

    def promote_whole(self, *flags):
        self.mend(self.here, everything=False)
        assert (result := self.here.promote(*flags)).ret == 0, result.text
        assert (result := self.here.gate()).ret == 0, result.text

    def promote_live(self):
        self.promote_whole("--digline-live")

    def promote_chosen(self):
        ids, flags = self.choose(2)
        self.here.promote(*flags, only=ids)

    def promote_changed(self):
        self.promote_no_fall("--digline-changed")

    def deepen(self):
        if self.team.samples > 1:
            self.promote_no_fall("--digline-samples=7", *self.draw.choice([(), self.choose()[1]]))

    def promote_no_fall(self, *flags):
        before = self.here.entries
        self.here.promote(*flags)
        for id, entry in self.here.entries.items():
            if id in before and before[id].digest == entry.digest and is_steady(id):
                assert entry.verdicts[0].score >= before[id].verdicts[0].score

    def accept_a_stored_run(self):
        """One of this machine's, or one that a CI job paid for."""
        here = self.here
        self.mend(here, everything=False)
        job = here.clone() if self.team.answers != "local" and self.draw.random() < 0.5 else here
        job.gate()
        key = job.store.run_keys()[0]
        run = key if job is here else job.store.run_file(key).path
        result = here.promote(f"--digline-run={run}", answered=job.answered)
        assert result.ret == 0, result.text
        assert (result := here.gate()).ret == 0, result.text

    def kill_a_promotion(self):
        self.mend(self.here, everything=False)
        with self.monkeypatch.context() as patch:
            patch.setenv("DIE_AT_WRITE", str(self.draw.randint(1, 12)))
            self.here.pytest("--digline-promote", killed=True)
        answered = self.here.answered  # the old samples or the new ones are now the promoted
        self.here.promoted = {id: each & answered for id, each in self.here.promoted.items()}
        self.here.check_approved()

    # Git

    def move_to_a_clone(self):
        if self.team.answers != "local":
            self.here = self.here.clone()
            self.here.gate()

    def prune(self):
        self.here.gate()
        assert self.team.digline("-C", str(self.here.path), "prune", "--keep", "1")[0] == 0
        self.here.paid &= self.here.answered

    def branch_and_merge(self):
        """Both sides edit and promote. The other is a branch here, or in a colleague's clone."""
        here = self.here
        self.mend(here, everything=False)
        here.commit()
        base = dict(here.promoted)
        if self.team.answers != "local" and self.draw.random() < 0.5:
            self.work_on_a_branch(colleague := here.clone())
            theirs = colleague.promoted
            here.git("fetch", "-q", str(colleague.path), "+main:other")
        else:
            here.git("switch", "-qC", "other")
            self.work_on_a_branch(here)
            theirs, here.promoted = here.promoted, dict(base)
            here.git("switch", "-q", "main")
        self.work_on_a_branch(here)
        here.git("merge", "-q", "--no-edit", "other", check=False)
        here.promoted = merge_promoted(base, here.promoted, theirs)
        self.settle_conflicts()
        here.commit()
        here.gate_beside_live()

    def work_on_a_branch(self, at):
        self.draw.choice([*self.EDITS, Life.edit_prompt])(self, at)
        self.mend(at, everything=False)
        at.promote(*self.draw.choice([(), (), ("-k", self.draw.choice(at.ids))]))
        at.commit()

    def settle_conflicts(self):
        """The application's go to our side, and the baseline's are settled as the manual says."""
        here = self.here
        conflicts = here.git("diff", "--name-only", "--diff-filter=U").stdout.split()
        for name in set(conflicts) - {BASELINE}:
            assert not name.startswith(".digline/default/promoted"), conflicts
            here.git("checkout", "--ours", name, check=False)
        if BASELINE in conflicts:
            self.team.seen["conflict"] += 1
            result = here.promote("--digline-changed")
            if result.ret and "--digline-run" not in result.text:
                result = here.promote()
            if result.ret:
                offered = re.findall(r"--digline-run=\S+", result.text)
                assert offered, result.text
                result = here.promote(offered[-1], answered=here.answered)
            assert result.ret == 0, result.text

    USUAL_STEPS = (
        *(run_whole, run_chosen, run_quick, run_live, kill_a_run),
        *(promote_whole, promote_chosen, deepen, move_to_a_clone, branch_and_merge),
    )
    STEPS = (
        *USUAL_STEPS,
        *(run_in_workers, run_in_shards, rejudge, blame, prune, branch_and_merge),
        *(promote_live, promote_changed, accept_a_stored_run, kill_a_promotion),
    )

    def take(self, edit, step):
        self.team.log(f"--- {step.__name__}")
        edit(self, self.here)
        step(self)
        self.here.check_approved()
        case = "--case", self.draw.choice(self.here.ids)
        for question in ["list"], ["diff"], ["show", *case], ["history", *case]:
            self.here.json(*question)
        self.here.json("show", "--baseline")
        self.here.json("compare", "--base", "HEAD")


def merge_promoted(base, ours, theirs):
    """A case keeps what either side promoted. One that a side removed may lose it."""
    merged = {}
    for id in ours.keys() | theirs.keys():
        if id not in base or (id in ours and id in theirs):
            changed = [side[id] for side in (ours, theirs) if side.get(id, 0) != base.get(id, 0)]
            merged[id] = set().union(*changed) if changed else base[id]
    return merged


@pytest.fixture
def server():
    server = ModelServer()
    yield server
    server.stop()


@pytest.mark.parametrize("seed", range(WALKS or 1))
def test_the_promises_hold_at_every_step(project, digline, monkeypatch, server, tmp_path, seed):
    answers, samples, concurrency = SETTINGS[seed % len(SETTINGS)]
    if seed % 3 == 1:
        monkeypatch.setenv("DIGLINE_KEY", "a key that is made up for this test")
    team = Team(project, digline, monkeypatch, server, tmp_path, answers, samples)
    try:
        life = Life(team, monkeypatch, seed, concurrency)
        steps = Life.STEPS if WALKS else Life.USUAL_STEPS
        edits = itertools.cycle(life.draw.sample(Life.EDITS, len(Life.EDITS)))
        for step in life.draw.sample(steps, len(steps)):
            life.take(next(edits), step)
    except Exception as exc:
        exc.add_note("\n".join(team.story))
        raise
    assert team.seen["green"] and team.seen["promoted"] > 1
    assert WALKS or team.seen["red"], "the one short walk must meet a fall"
