"""Real git repositories, in which a team works on one sampled suite."""

import re
import subprocess

from digline.store.recordings.promoted import PromotedFiles
from digline.store.workspace import Workspace

SUITE = """
import json, os, pathlib
import digline
from digline.checks import Contains

HERE = pathlib.Path(__file__).parent

@digline.suite("cases.csv", [Contains()], samples={samples}, answers={answers!r})
def test_support(case):
    with open(os.environ["CALLS"], "a") as log:
        log.write(case.id + "\\n")
    changed = HERE / "app" / case.id
    return changed.read_text() if changed.exists() else f"Answer {{case.id}} is ready."
"""

ASKING_SUITE = """
import os, pathlib
import digline, httpx
from digline.checks import Contains

PROMPT = (pathlib.Path(__file__).parent / "prompt.txt").read_text()
CLIENT = httpx.Client(base_url=os.environ["OPENAI_BASE_URL"], verify=False, trust_env=False)

def ask(*texts):
    messages = [{{"role": "user", "content": text}} for text in (PROMPT, *texts)]
    reply = CLIENT.post("/chat/completions", json={{"model": "gpt-4o", "messages": messages}})
    return reply.json()["choices"][0]["message"]["content"]

@digline.suite(
    "cases.csv", [Contains()], samples={samples}, answers={answers!r}, replay=True,
    artifacts="prompt.txt",
)
def test_support(case):
    return ask(case.id, ask(case.id))
"""
PROMPT = "".join(f"Rule {n} of the shop is to be kind.\n" for n in range(30))


def git(folder, *arguments, check=True):
    settings = ["user.name=t", "user.email=t@example.com", "init.defaultBranch=main"]
    command = ["git", *(part for each in settings for part in ("-c", each)), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


class Clone:
    """One person's, or one CI job's, checkout."""

    def __init__(self, team, path):
        self._team, self.path = team, path
        self.baseline = path / ".digline/default/baselines/support.jsonl"

    def git(self, *arguments, check=True):
        return git(self.path, *arguments, check=check)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work")

    def answer(self, **answers):
        (self.path / "app").mkdir(exist_ok=True)
        for id, text in answers.items():
            (self.path / "app" / id).write_text(text)

    def add_cases(self, *ids, at=1):
        lines = (self.path / "cases.csv").read_text().splitlines(keepends=True)
        lines[at:at] = (f"{id},What of {id}?,ready\n" for id in ids)
        (self.path / "cases.csv").write_text("".join(lines))

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new))

    def changed(self):
        """The paths in the store that differ from the last commit, and are not generated."""
        lines = self.git("status", "--porcelain", "-uall", ".digline").stdout.splitlines()
        paths = [line[3:] for line in lines]
        said = self.git("check-attr", "linguist-generated", "--", "none", *paths).stdout
        return sorted(path for path in paths if f"{path}: linguist-generated: set" not in said)

    def enter(self):
        self._team.monkeypatch.chdir(self.path)

    def pytest(self, *arguments):
        """The result, with the number of `calls` that it made."""
        self.enter()
        result = self._team.project.pytest("-p", "no:cacheprovider", *arguments)
        model = self._team.model
        result.calls = len(model.requests() if model else self._team.project.calls())
        result.text = result.stdout.str() + result.stderr.str()
        return result

    def promote(self, *arguments):
        result = self.pytest("--digline-promote", *arguments)
        assert result.ret == 0, result.text
        return result

    def pack_of(self, case_id):
        """The file of the samples that were last promoted for a case."""
        files = PromotedFiles(Workspace(self.path).pick(None), "repository")
        return files.pack_path(max(files.indexes().versions[case_id]).pack)

    def entries(self):
        """Each entry's line, by id."""
        return dict(re.findall(r'^"(.*)"\n(.*)$', self.baseline.read_text(), re.M))


class Team:
    """A bare remote, whose main has a promoted suite, and the clone that pushed it."""

    def __init__(
        self, project, monkeypatch, folder, cases, samples=1, answers="repository", model=None
    ):
        """:param model: A server that the suite asks twice a sample. Its requests are the calls."""
        self.model = model
        self.project, self.monkeypatch, self._folder = project, monkeypatch, folder
        monkeypatch.setenv("CALLS", str(project.path / "calls.log"))
        git(folder, "init", "-q", "--bare", "remote")
        self.first = first = self.clone("first")
        suite = ASKING_SUITE if model else SUITE
        (first.path / "test_support.py").write_text(suite.format(samples=samples, answers=answers))
        if model:
            (first.path / "prompt.txt").write_text(PROMPT)
        (first.path / "pytest.ini").write_text("[pytest]\n")
        (first.path / "cases.csv").write_text("id,question,expected\n")
        first.add_cases(*(f"c{number:03}" for number in range(1, cases + 1)))
        first.promote()
        first.commit()
        first.git("push", "-q", "origin", "HEAD:main")

    def clone(self, name, *flags):
        git(self._folder, "clone", "-q", *flags, (self._folder / "remote").as_uri(), name)
        return Clone(self, self._folder / name)
