"""A checkout of the shop, which holds digline to its promises whenever it is run."""

import json
import random
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

from digline.core.formats.packs import is_pointer
from digline.core.records.samples.recording_ids import calls_in
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.store.suite_store import Store
from tests.support.repositories import git

#: Every question has it, and so has every answer, reason and exception.
MARKER = "zq7private"
BASELINE = ".digline/default/baselines/support.jsonl"


def merit(texts):
    """Whether the model says "ready" to this request, and how many facts it gives."""
    said = " ".join(texts)
    is_ready = "unhelpful" not in said and said.count("hurry") < 2
    return is_ready, 4 - said.count("brief")


def reply_to(draw, model, texts):
    """The one reply that the model gives to a request.

    Some cases get other words in each draw, and a flaky one gets other scores too.
    """
    if model == "gpt-4o-mini":
        first, second = (part.count("Fact") for part in texts[0].split("<second-"))
        better = "first" if first >= second else "second"
        return json.dumps({"better": better, "reason": f"{MARKER} lacks facts"})
    is_ready, facts = merit(texts)
    if "flaky" in texts[-1]:
        is_ready &= random.Random(f"{draw} {texts}").random() < 0.7
    own = f" (draw {draw})" if re.search("flaky|chain|stream", texts[-1]) else ""
    told = "".join(f" Fact {number} is one that matters here." for number in range(facts))
    return f"It is {'ready' if is_ready else 'late'}.{told} You asked {texts[-1]} {texts[0]}{own}"


class Checkout:
    """One person's clone. A request is its draw, its model and its texts."""

    def __init__(self, team, path):
        self.team, self.path = team, path
        #: The requests that were paid for here.
        self.paid = set()
        #: By case, the requests of the samples that were last promoted on this branch.
        self.promoted = {}
        #: Those that the latest run made, and had a reply to.
        self.answered = set()

    def read(self, name):
        return path.read_text() if (path := self.path / name).exists() else ""

    def write(self, name, text):
        self.team.log(f"{self.path.name}: {name} = {text!r}")
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    @property
    def ids(self):
        return sorted(path.name for path in self.path.glob("cases/*"))

    @property
    def store(self):
        return Store(self.path / ".digline").suite("default", "support")

    @property
    def entries(self):
        baseline = self.store.baseline(settling=True).run
        return {case.id: case for case in baseline.in_state("judged")} if baseline else {}

    def git(self, *arguments, check=True):
        self.team.log(f"{self.path.name}: git {' '.join(arguments)}")
        return git(self.path, *arguments, check=check)

    def commit(self):
        self.git("add", "-A")
        if git(self.path, "status", "--porcelain").stdout:
            self.git("commit", "-qm", "Work")

    def clone(self):
        self.commit()
        clone = Checkout(self.team, self.team.new_folder("clone"))
        self.git("clone", "-q", ".", str(clone.path))
        clone.promoted = dict(self.promoted)
        return clone

    def truth(self, id):
        """Whether the case's answer is ready, and its facts. None when the parser raises."""
        names = "prompt/tone", "prompt/rules", f"passages/{id}"
        (is_ready, facts), parser = merit(map(self.read, names)), self.read(f"parsers/{id}")
        if parser == "raising":
            return None
        return is_ready and parser != "garbling", facts - (parser == "lossy")

    def pytest(self, *flags, killed=False):
        """Run it, and see that no answered request is paid for again."""
        team = self.team
        result, paid, self.answered = team.pytest(self.path, *flags, spawn=killed or "-n" in flags)
        assert result.ret in (0, 1, 4, 5, *([-signal.SIGKILL] if killed else [])), result.text
        assert not Counter(paid) - Counter(set(paid)), "paid for twice in one run"
        if "--digline-live" not in flags:
            free = self.paid.union(team.at_the_url, *self.promoted.values())
            again = sorted(free.intersection(paid))
            assert not again, f"{len(again)} paid for again, as {again[0]}"
        self.paid |= self.answered.intersection(paid)
        if team.shares_as_it_pays and not killed and self.entries:
            team.at_the_url.update(paid)
        team.shares_as_it_pays = team.answers == "url" and bool(self.entries)
        result.paid = len(paid)
        return result

    def json(self, *arguments):
        """The reply of a reading command, which never holds case data."""
        code, reply = self.team.digline("-C", str(self.path), *arguments, "--json")
        assert code != 70 and MARKER not in json.dumps(reply), reply
        return reply

    def outcomes(self):
        """The latest run's verdicts that are not as they were, by case and check."""
        changed = [c for c in self.json("compare")["changed"] if is_steady(c["id"])]
        return {(c["id"], v["check"]): v["outcome"] for c in changed for v in c.get("checks", ())}

    def gate(self, *flags):
        """Run it, and see that its verdict is the true one."""
        summary = self.team.new_folder("summary")
        result = self.pytest("--digline-ci", f"--digline-markdown={summary}", *flags)
        assert result.ret in (0, 1) and MARKER not in summary.read_text(), result.text
        run, outcomes = self.store.run("latest"), self.outcomes()
        ran = [case for case in run.in_state("judged") if is_steady(case.id)]
        falls = {(case.id, check) for case in ran for check in self.falls(case)}
        red = {key for key, outcome in outcomes.items() if outcome in ("worse", "unconfirmed")}
        edited = {case.id for case in ran if not self.is_approved(case)}
        assert {key for key in red if key[0] not in edited} == falls, result.text
        if falls or any(self.truth(case.id) is None for case in ran):
            assert result.ret == 1, result.text
        self.team.seen["red" if falls else "green" if result.ret == 0 else "unapproved"] += 1
        return result

    def gate_beside_live(self, *flags):
        """Run it, and see that a live run in a copy of the checkout has the same verdict."""
        twin = Checkout(self.team, self.team.new_folder("live"))
        shutil.copytree(self.path, twin.path, ignore=shutil.ignore_patterns(".git"))
        with self.team.another_bucket():
            live, *_ = self.team.pytest(twin.path, "--digline-ci", "--digline-live", *flags)
            outcomes = twin.outcomes()
        shutil.rmtree(twin.path)
        result = self.gate(*flags)
        assert result.ret == live.ret, result.text + live.text
        if "--digline-quick" not in flags:  # which confirms only the first case that it can
            assert self.outcomes() == outcomes, result.text + live.text
        return result

    def is_approved(self, case):
        return case.id in self.entries and self.entries[case.id].digest == case.digest

    def falls(self, case):
        """The checks on which a case of a run is truly below what was approved."""
        if not self.is_approved(case) or (truth := self.truth(case.id)) is None:
            return
        baseline = self.store.baseline().run
        rules = {rule.digest for rule in self.store.run("latest").header.rules.checks}
        for rule, verdict in baseline.ruled(baseline.cases[case.id]):
            if rule.name == "contains" and verdict.status == "pass" and not truth[0]:
                yield rule.name
            if rule.name == "no_worse" and rule.digest in rules:
                reference = ApprovedAnswers(self.store, baseline).reference(case.id)
                if truth[1] < last_reply(reference).count("Fact"):
                    yield rule.name

    def promote(self, *flags, only=None, answered=None):
        """Promote, and see that this approved what was chosen, or else nothing.

        :param answered: The requests of the stored run that is promoted.
        """
        before, text = self.entries, self.read(BASELINE)
        result = self.pytest("--digline-promote", *flags)
        if result.ret:
            assert self.read(BASELINE) == text, result.text
            self.team.seen["refused"] += 1
            return result
        self.team.seen["promoted"] += 1
        judged = [case.id for case in self.store.run("latest").in_state("judged")]
        self.promoted = {id: each for id, each in self.promoted.items() if id in self.entries}
        for id, entry in self.entries.items():
            if id in judged and id in (only or judged):
                passes = entry.verdicts[0].status == "pass"
                assert passes == self.truth(id)[0] or not is_steady(id), result.text
                self.promoted[id] = planned_requests(answered or self.answered, id)
            elif "<<<<<<<" not in text:
                assert entry == before[id], f"{id} was not chosen"
        return result

    def check_approved(self):
        """See that every entry has its answers, with all their calls, and that they agree."""
        baseline = self.store.baseline().run
        approved = ApprovedAnswers(self.store, baseline)
        for id, entry in self.entries.items():
            samples = approved.samples(id)
            assert len(samples) >= self.team.samples, f"{id}: {approved.why_missing(id)}"
            for sample in samples:
                calls = list(calls_in(sample))
                assert calls and all(call.reply and not is_pointer(call) for call in calls), id
                passes = entry.verdicts[0].status == "pass"
                assert passes == ("ready" in last_reply(sample)) or not is_steady(id), id
            if any(verdict.reference for verdict in entry.verdicts):
                assert MARKER in last_reply(approved.reference(id))
        assert not approved.troubles
        if self.team.answers == "repository":
            readable = self.path.glob(".digline/default/answers/support/*.txt")
            assert {Path(each).name.rpartition("-")[0] for each in readable} >= set(self.entries)
        else:
            assert not git(self.path, "grep", MARKER, "--", ".digline", check=False).stdout


def is_steady(id):
    """Whether the case's true scores are known."""
    return not id.startswith("flaky")


def last_reply(sample):
    output = sample.response.output
    return output if isinstance(output, str) else output[-1]["content"]


def planned_requests(requests, id):
    """Those that a case's planned samples made of the application's model."""
    return {r for r in requests if r[0].startswith("sample") and r[1] == "gpt-4o" and id in r}
