"""The commands of the CI recipes, run as they are printed."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.repositories import Team

DOCS = Path(__file__).parents[2] / "docs"
PAGES = "".join(
    (DOCS / page).read_text("utf-8") for page in ("start/ci.md", "guides/cost-and-time.md")
)
WORKFLOWS = re.findall(r"^```yaml\n(.*?)^```$", PAGES, re.M | re.S)
JOBS = {name: job for text in WORKFLOWS for name, job in YAML().load(text)["jobs"].items()}


@pytest.fixture
def team(project, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    return Team(project, monkeypatch, tmp_path, cases=8)


def run_job(clone, name, index=None):
    """The exit code of the job's one step that runs digline."""
    [command] = (
        s["run"] for s in JOBS[name]["steps"] if re.match("pytest|digline merge", s.get("run", ""))
    )
    command = command.replace("${{ matrix.index }}", str(index))
    return subprocess.run(["bash", "-ec", command], cwd=clone.path, capture_output=True).returncode


def test_the_job_is_green_for_a_suite_of_plain_text_and_red_when_it_breaks(team):
    job = team.clone("job")
    assert run_job(job, "gate") == 0
    job.answer(c001="Sorry")
    assert run_job(job, "gate") == 1
    summary = (job.path / "summary.md").read_text("utf-8")
    assert re.findall("^## digline: (.*)", summary, re.M) == ["no worse", "worse"]
    uploaded = JOBS["gate"]["steps"][-1]["with"]["path"].split()
    assert [any(job.path.glob(pattern)) for pattern in uploaded] == [True, True, False]  # no model


def test_the_job_also_runs_on_a_push_which_has_no_base(team, monkeypatch):
    monkeypatch.setenv("GITHUB_BASE_REF", "")
    assert run_job(team.first, "gate") == 0


def test_the_shards_and_their_merge_are_green(team):
    job = team.clone("job")
    assert [
        run_job(job, "shard", index) for index in JOBS["shard"]["strategy"]["matrix"]["index"]
    ] == [0, 0]
    (job.path / ".digline/default/runs").rename(job.path / "shards")
    assert run_job(job, "merge") == 0


def test_init_writes_the_jobs_that_the_manual_leads_with(project, digline):
    (project.path / ".git").mkdir()
    assert digline("init", "evals", "--ci")[0] == 0
    files = (project.path / ".github/workflows" / name for name in ("digline", "digline-live"))
    assert [file.with_suffix(".yml").read_text("utf-8") for file in files] == WORKFLOWS[:2]
