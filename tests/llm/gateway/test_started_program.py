"""The program that an HTTP target starts, and how it ends."""

import signal
import sys
import threading
import time

import psutil
import pytest

from digline import Case, RefusedError, UsageError
from digline.targets import Http
from digline.targets.service import stop_services

URL = "http://127.0.0.1:${PORT}/answer"
#: It leaves an orphan behind, which ignores SIGTERM.
LAUNCHER = """
(trap '' TERM; sleep 60 & echo $! >> pids)
echo $$ >> pids
exec "$@"
"""


def have_ended(project):
    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    pids = list(map(int, (project.path / "pids").read_text().split()))
    assert len(pids) == 2
    deadline = time.monotonic() + 10
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(is_running, pids))


def use_launcher(project):
    project.write("launch.sh", LAUNCHER)
    suite = (project.path / "support.digline.toml").read_text()
    project.write(
        "support.digline.toml", suite.replace("start = [", 'start = ["sh", "launch.sh", ')
    )


def test_a_program_that_dies_is_one_error_with_the_end_of_its_output(project, write_suite):
    write_suite("http", "die")
    use_launcher(project)
    result = project.pytest()
    said = result.stdout.str()
    assert result.ret != 0
    assert "the program that start names exited with code 3" in said
    assert "out of memory on ${PORT} with [secret]" in said
    assert "connection to the application failed" not in said
    assert have_ended(project)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_program_and_its_children_end_with_pytest(project, model, write_suite, how):
    write_suite("http", "baggage")
    use_launcher(project)
    asked, over = threading.Event(), threading.Event()
    model.answer = lambda request: asked.set() or over.wait(60)
    with project.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        assert asked.wait(60)
        run.send_signal(how)
        said = run.communicate(timeout=30)[0]
    over.set()
    assert have_ended(project)
    assert "Traceback" not in said


def test_a_program_that_does_not_come_up_is_refused(tmp_path, monkeypatch):
    def refusal(*words):
        with pytest.raises(RefusedError) as refused:
            Http(URL, output_path=".", start=words, folder=tmp_path).preflight()
        stop_services()
        return refused.value

    assert "is not there" in refusal("./nothing").sentence
    died = refusal("sh", "-c", 'test "$PORT" = "$0" && echo no database; exit 4', "${PORT}")
    assert (died.sentence[-18:], died.message) == ("exited with code 4", "no database")
    monkeypatch.setattr("digline.transport.retry.DEFAULT_TIMEOUT", 0.1)
    assert "must listen on the port in the environment" in refusal("sleep", "60").sentence


def test_start_works_with_no_gateway_and_no_suite(project, model, write_suite):
    start = [sys.executable, "-S", "service.py"]
    target = Http(URL, output_path="text", start=start, folder=project.path)
    try:
        assert target(Case("a", vars={"question": "Hello?"})).output.endswith("Hello?")
    finally:
        stop_services()


@pytest.mark.parametrize(
    ("url", "start", "said"),
    [
        (URL, "node app.js", "start must be a list of words"),
        ("http://127.0.0.1:3000", ["node"], "with start, url must hold"),
        ("127.0.0.1:${PORT}", ["node"], "url must be an address"),
    ],
)
def test_wrong_settings_are_refused(url, start, said):
    with pytest.raises(UsageError, match=said):
        Http(url, output_path=".", start=start)
