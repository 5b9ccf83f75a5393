"""What Windows does differently. Each test holds on every system, unless it says otherwise."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from digline import Case
from digline.driver.channel import ChildRequest
from digline.driver.process import Child
from digline.system.disk import write_whole
from digline.system.paths import relative
from digline.system.shell import command_line, quoted_for_windows
from digline.targets import Command

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows has this")

SERIAL = """
import socket, sqlite3, threading, time
import pytest
import digline
from digline.checks import Contains

@pytest.fixture(scope="module")
def database():
    return sqlite3.connect(":memory:")

def read_a_silent_socket():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        with socket.create_connection(silent.getsockname()) as client:
            client.makefile("rb").read(1)

def spin():
    while True:
        pass

HANGS = {
    "sleep": lambda: time.sleep(40),
    "event": lambda: threading.Event().wait(40),
    "socket": read_a_silent_socket,
    "spin": spin,
    "none": lambda: None,
}

@digline.suite([digline.Case(id) for id in HANGS], [Contains("Hi")], timeout=0.3)
def test_serial(case, database):
    HANGS[case.id]()
    return database.execute("select 'Hi'").fetchone()[0]
"""


def test_a_serial_target_has_its_fixtures_thread_and_still_times_out(project):
    project.write("test_serial.py", SERIAL)
    project.spawn(timeout=30)
    cases = project.suite_store().run("latest").cases
    said = {id: case.failure and case.failure.sentence for id, case in cases.items()}
    late = dict.fromkeys(("sleep", "event", "socket", "spin"), "the target timed out after 0.3 s")
    assert said == {**late, "none": None}


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("C:\\a\\test_a.py::test_a[b-c]", "C:\\a\\test_a.py::test_a[b-c]"),
        ("--suite=a b", '"--suite=a b"'),
        ("C:\\my files\\", '"C:\\my files\\\\"'),
        ('a"&b', '"a""&b"'),
        ("", '""'),
    ],
)
def test_a_word_is_quoted_for_cmd_and_powershell(word, written):
    assert quoted_for_windows(word) == written


def test_a_printed_command_gives_its_words_to_this_systems_shell(tmp_path):
    (tmp_path / "words.py").write_text("import sys; print(sys.argv[1:])")
    words = ["it's", "a b\\", "a&b|c", 'say "hi"', "x[1]", "a,b;c"]
    line = command_line([sys.executable, "-S", "words.py", *words])
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == str(words)


def test_a_python_command_prints_any_text(monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.delenv("PYTHONUTF8", raising=False)
    target = Command([sys.executable, "-S", "-c", "print('caf\\xe9 \\u2192 \\u20ac')"])
    assert target(Case("a")).output == "café → €"


@on_windows
@pytest.mark.parametrize("program", ["tool", "bin/tool"])
def test_a_command_may_be_a_batch_file_as_npx_is(tmp_path, monkeypatch, program):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tool.cmd").write_text("@echo Hello %1")
    if program == "tool":
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    target = Command([program, "Ada"], folder=tmp_path)
    target.preflight()
    assert target(Case("a")).output == "Hello Ada"


def test_a_file_that_is_open_for_a_moment_is_replaced(tmp_path):
    path = tmp_path / "baseline"
    path.write_bytes(b"old")
    closing = threading.Timer(0.2, path.open().close)
    closing.start()
    write_whole(path, [b"new"])
    closing.join()
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize(
    ("tenant", "name", "stored"),
    [
        ("con", "aux", "%63on/baselines/%61ux.jsonl"),
        ("default", "s" * 230, f"default/baselines/{'s' * 230}.jsonl"),
    ],
    ids=["devices", "long"],
)
def test_any_suites_name_makes_files_that_windows_can_have(project, digline, tenant, name, stored):
    project.suite(settings=f"name={name!r}, tenant={tenant!r}, answers='repository'")
    project.promote()
    assert relative(project.suite_store().baseline_path, project.path) == f".digline/{stored}"
    project.answers(refund="No.")
    result = project.pytest()
    assert result.ret == 1
    assert "- Hello from Northwind" in result.stdout.str()
    assert digline("compare", "--json")[0] == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot have such a file")
def test_a_baseline_that_already_has_a_devices_name_is_still_found(project):
    project.suite(name="aux")
    project.promote()
    store = project.suite_store()
    shutil.rmtree(store.runs_folder)
    store.baseline_path.rename(store.baseline_path.with_name("aux.jsonl"))
    assert "aux: 3 unchanged" in project.pytest().stdout.str()


@on_windows
def test_a_path_on_another_drive_is_given_whole():
    assert relative("D:\\prompts\\a.txt", "C:\\project") == "D:/prompts/a.txt"
    assert relative("\\\\?\\C:\\project\\a.txt", "C:\\project") == "a.txt"


def test_a_store_that_git_gave_other_line_endings_gates_as_before(project):
    project.write("prompt.txt", "Be\nkind.\n")
    project.suite(settings="answers='repository', pinned=['prompt.txt']")
    project.answers(refund="Hello\nfrom Northwind")
    project.promote()
    shutil.rmtree(project.suite_store().runs_folder)
    for path in [*project.path.glob(".digline/**/*.jsonl"), *project.path.glob("*.txt")]:
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    assert "3 unchanged" in project.pytest("--digline-ci").stdout.str()
    project.answers(refund="Hello\nfrom us")
    assert "  - from Northwind" in project.pytest().outlines


@pytest.fixture
def in_the_background():
    """A shell's `&` starts a program with Ctrl-C ignored, and its children inherit that."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_cancelled_run_tears_its_fixtures_down(project, monkeypatch, in_the_background):
    monkeypatch.setattr("digline.driver.process._GRACE", 30)  # a slow machine may need it
    fixture = "@pytest.fixture(autouse=True)\ndef torn():\n    yield\n    open('torn', 'w').close()"
    project.write("conftest.py", f"import pytest\n{fixture}")
    project.suite(body="ask(case); import time; time.sleep(60)")
    with contextlib.closing(Child(ChildRequest(), project.path)) as child:
        while not (project.path / "calls.log").exists() and not child.poll():
            time.sleep(0.02)
        child.stop()
    assert (project.path / "torn").exists()
