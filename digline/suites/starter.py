"""A first suite, which works with no key, server or network."""

from __future__ import annotations

import contextlib
import os
import re
from importlib import resources
from pathlib import Path

import tomli_w

from digline.core.basics.refusal import UsageError, os_refusal
from digline.core.basics.words import listed
from digline.system.paths import walk_project

_CASES = """\
id,question,expected
parcel,Where is my parcel?,Monday
refund,When is my refund paid?,10 days
"""

_APPLICATION = '''\
def ask(question):
    """Stands in for your application."""
    if "refund" in question:
        return "Refunds reach your card within 10 days."
    return "Your parcel leaves our depot on Monday."
'''

_WHY_SAMPLES = "Five samples a case tell a regression from chance. Use 1 if answers never vary."
_WHY_ANSWERS = 'Approved answers are committed, for reviewers to see. "local" keeps them private.'
_WHY_REPLAY = "Once this calls a model, a request that has not changed gets its recorded reply."

_DECORATOR = re.compile(rb"^\s*@(digline\.)?suite\(", re.MULTILINE)

_WORKFLOWS = {
    "digline.yml": "starter_workflow.yml",
    "digline-live.yml": "starter_live_workflow.yml",
}

_PYTHON = """\
import digline
from digline.checks import Contains, Length


{application}

# Contains() with no needle looks for each case's `expected`.
# {why_samples}
# {why_answers}
# {why_replay}
@digline.suite(
    cases="{cases}",
    checks=[Contains(), Length(maximum=400)],
    samples=5,
    answers="repository",
    replay=True,
)
def test_{name}(case):
    return ask(case.vars["question"])
"""

_FUNCTION = """\
{application}

def answer(case):
    return ask(case.vars["question"])
"""

_OTHER_TARGETS = {
    "To call a running application": {
        "type": "http",
        "url": "http://127.0.0.1:8000/answer",
        "output_path": "answer",
    },
    "To test a prompt": {
        "type": "provider",
        "provider": "openai/gpt-4o-mini",
        "prompt": "Answer in one sentence: {question}",
    },
}


def find_suite(folder: Path) -> Path | None:
    """A file under the folder that holds a suite, to judge by its name and text. None is run."""
    for name in walk_project(folder):
        path = folder / name
        if path.match("*.digline.toml"):
            return path
        if path.match("test_*.py") or path.match("*_test.py"):
            with contextlib.suppress(OSError):
                if _DECORATOR.search(path.read_bytes()):
                    return path
    return None


def suite_files(folder: Path, name: str, *, toml: bool) -> dict[Path, str]:
    """The files of a new suite with their texts, its own first."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name):
        raise UsageError("a new suite's name starts with a letter, and has letters, digits and '_'")
    return {folder / file: text for file, text in _files(name, toml).items()}


def job_files(repository: Path) -> dict[Path, str]:
    """The files of the CI jobs with their texts."""
    package = resources.files(__package__)
    return {
        repository / ".github/workflows" / job: (package / source).read_text("utf-8")
        for job, source in _WORKFLOWS.items()
    }


def write_new_files(files: dict[Path, str]) -> None:
    """Write all the files, or none when one of them is there already."""
    if taken := [str(path) for path in files if os.path.lexists(path)]:
        way = "leave out --ci" if taken[0].endswith(".yml") else "choose another --name"
        raise UsageError(f"nothing was written, to keep {listed(taken)}: {way}")
    for path, text in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as exc:
            raise os_refusal("write", path, exc) from None


def _files(name: str, toml: bool) -> dict[str, str]:
    cases = f"{name}_cases.csv"
    if not toml:
        suite = _PYTHON.format(
            application=_APPLICATION,
            cases=cases,
            name=name,
            why_samples=_WHY_SAMPLES,
            why_answers=_WHY_ANSWERS,
            why_replay=_WHY_REPLAY,
        )
        return {f"test_{name}.py": suite, cases: _CASES}
    settings = {"cases": cases, "samples": 5, "answers": "repository", "replay": True}
    parts = [
        f"# {_WHY_SAMPLES}\n# {_WHY_ANSWERS}\n# {_WHY_REPLAY}\n"
        + tomli_w.dumps({"suite": settings}),
        tomli_w.dumps({"target": {"type": "python", "function": f"{name}_app:answer"}}),
    ]
    for purpose, target in _OTHER_TARGETS.items():
        lines = [f"{purpose}, use these keys instead:", *tomli_w.dumps(target).splitlines()]
        parts.append("".join(f"# {line}\n" for line in lines))
    for check in ({"type": "contains"}, {"type": "length", "maximum": 400}):
        parts.append("[[assertions]]\n" + tomli_w.dumps(check))
    return {
        f"{name}.digline.toml": "\n".join(parts),
        f"{name}_app.py": _FUNCTION.format(application=_APPLICATION),
        cases: _CASES,
    }
