"""A project in git, whose branch makes each of the suites in shop_suites.txt worse."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.repositories import git

DOOMED = """
import digline
@digline.suite([digline.Case("only")], [digline.checks.Contains("Yes")])
def test_doomed(case):
    return "Yes"
"""
ONLY_DIGLINE = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_digline.plugin"}


def make_shop(folder):
    """The branch approves what `desk` does now, and deletes two suites with their baselines."""

    def pytest(mood, *arguments):
        command = [sys.executable, "-m", "pytest", "--tb=no", *arguments]
        environment = {**os.environ, **ONLY_DIGLINE, "MOOD": mood}
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    def promote(mood, *arguments):
        done = pytest(mood, "--digline-promote", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", mood)

    shutil.copy(Path(__file__).with_name("shop_suites.txt"), folder / "test_shop.py")
    (folder / "test_doomed.py").write_text(DOOMED)
    (folder / "pytest.ini").write_text("[pytest]\n")
    git(folder, "init", "-q")
    promote("approved")
    git(folder, "switch", "-qc", "change")
    pytest("worse", "-k", "not (unrun and q00 or m3)", "--digline-note=one note for all")
    for pattern in ("test_doomed.py", "*/doomed.jsonl", "*/models?gone?.jsonl"):
        git(folder, "rm", "-q", pattern)
    promote("worse", "-k", "desk", "--digline-run=latest")
    review = ("--digline-base=main", "--digline-html=review.html", "--digline-markdown=review.md")
    pytest("worse", "-k", "desk or m0", *review)
    return folder
