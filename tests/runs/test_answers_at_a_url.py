"""Approved answers in a real S3 server on loopback, and at any other URL."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time

import httpcore  # noqa: F401  (pytester forgets what a run imports, and clients are wrapped once)
import httpx  # noqa: F401
import httpx2
import pytest
import s3fs

from tests.support.model_server import ModelServer
from tests.support.repositories import Team

SORRY = "Sorry, no."


@pytest.fixture
def s3(monkeypatch, tmp_path):
    if not shutil.which("minio"):
        pytest.skip("minio is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        **dict.fromkeys(["AWS_ACCESS_KEY_ID", "MINIO_ROOT_USER"], "digline"),
        **dict.fromkeys(["AWS_SECRET_ACCESS_KEY", "MINIO_ROOT_PASSWORD"], "only-for-tests"),
        **dict.fromkeys(["MINIO_BROWSER", "MINIO_UPDATE"], "off"),
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "no_proxy": "127.0.0.1",
        "BUCKET": "evals",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    folder = tmp_path / "s3"
    (folder / "evals").mkdir(parents=True)
    command = ["minio", "server", "--quiet", "-S", folder / ".certs", "--address", address, folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until_ready(f"http://{address}/minio/health/cluster")
            yield server
        finally:
            server.kill()
            s3fs.S3FileSystem.clear_instance_cache()


def wait_until_ready(url):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        try:
            if httpx2.get(url, trust_env=False).is_success:
                return
        except httpx2.TransportError:
            time.sleep(0.1)
    pytest.fail("minio did not start")


def test_a_clone_shows_answers_from_s3_and_an_outage_changes_no_verdict(
    s3, project, monkeypatch, tmp_path
):
    team = Team(project, monkeypatch, tmp_path, cases=3, answers="s3://${BUCKET}/team")
    clone = team.clone("other")
    assert not clone.git("grep", 'is ready."', "--", ".digline", check=False).stdout
    clone.answer(c001=SORRY)
    assert "- Answer c001 is ready.\n  + Sorry, no." in clone.pytest().text

    s3.kill()
    s3.wait()
    result = clone.pytest()
    result.assert_outcomes(failed=1, passed=3)
    assert "the approved answers cannot be read" in result.text
    before = clone.baseline.read_bytes()
    refused = clone.pytest("--digline-promote", "--digline-run=latest")
    assert refused.ret == 1 and "shared answers of support cannot be reached" in refused.text
    assert clone.baseline.read_bytes() == before


def test_what_a_run_paid_for_is_free_for_another_clone_through_s3(
    s3, project, monkeypatch, tmp_path
):
    with contextlib.ExitStack() as stack:
        stack.callback((model := ModelServer()).stop)
        model.answer = lambda asked: "It is ready."
        monkeypatch.setenv("OPENAI_BASE_URL", model.environment["OPENAI_BASE_URL"])
        team = Team(project, monkeypatch, tmp_path, 3, answers="s3://${BUCKET}/team", model=model)
        clones = [team.clone("one"), team.clone("other")]
        for clone in clones:
            clone.edit("prompt.txt", "Rule 0", "Law 0")
        results = [clone.pytest("--digline-ci") for clone in clones]
    assert [(result.ret, result.calls) for result in results] == [(0, 6), (0, 0)]


def test_each_version_of_the_answers_stays_for_the_branch_that_approved_it(
    project, monkeypatch, tmp_path
):
    team = Team(project, monkeypatch, tmp_path, cases=2, answers=(tmp_path / "shared").as_uri())
    team.first.answer(c001="Now ready.")
    team.first.promote()
    clone = team.clone("other")
    clone.answer(c001=SORRY)
    assert "- Answer c001 is ready." in clone.pytest().text


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("answers='repo'", 'answers must be "local", "repository" or a URL'),
        ("answers='ftp://me:zq@files/x'", "answers holds a password"),
        ("answers='repository', record_responses=False", "record_responses off"),
        ("answers='s3://${DIGLINE_TEST_UNSET}/x'", "DIGLINE_TEST_UNSET, which is not set"),
        ("answers='memory://x'", "with the extra [s3], or with [fsspec]"),
    ],
)
def test_a_place_that_cannot_work_is_refused_before_any_call(project, monkeypatch, settings, said):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    project.suite(settings=settings)
    result = project.pytest("--digline-promote")
    assert result.ret and said in result.stdout.str() + result.stderr.str()
    assert project.calls() == []
