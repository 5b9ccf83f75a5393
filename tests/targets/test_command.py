import json
import sys

import psutil
import pytest

from digline import Case, RefusedError
from digline.core.basics.refusal import describe
from digline.targets import Command
from tests.support.facts import failure_facts

CASE = Case("a", vars={"q": "é; $(true)"})


def python(code, **settings):
    return Command([sys.executable, "-S", "-c", code], **settings)


def test_the_case_goes_in_as_json_and_the_answer_comes_out(tmp_path):
    echo = "print(input())"
    given = {"id": "a", "vars": CASE.vars, "expected": None, "context": [], "metadata": {}}
    assert json.loads(python(echo)(CASE).output) == given
    assert python(echo, output_path="vars.q")(CASE).output == "é; $(true)"
    assert python("import os; print(os.getcwd())", folder=tmp_path)(CASE).output == str(tmp_path)


def test_only_the_last_line_break_is_dropped(fp):
    fp.register(["app"], stdout=b"\xef\xbb\xbf one\r\n\r\n")
    assert Command(["app"])(CASE).output == " one\n"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import sys; print('Hi'); sys.exit('zq-marker')", "exited with code 1: zq-marker"),
        ("pass", "printed no answer"),
        ("import os; os.write(1, b'zq-marker\\xff')", "not UTF-8 at byte 9"),
    ],
)
def test_a_command_that_gives_no_answer_is_an_error(code, said):
    with pytest.raises(RefusedError, match=said) as refusal:
        python(code)(CASE)
    assert "zq-marker" not in str(failure_facts(describe(refusal.value)))


def test_a_hung_command_is_ended_with_its_children(tmp_path):
    target = Command(["sh", "-c", "sleep 60 & echo $! > pid; wait"], timeout=0.5, folder=tmp_path)
    with pytest.raises(RefusedError, match="timed out"):
        target(CASE)
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or has_ended(psutil.Process(pid))


def has_ended(process):
    return not psutil.wait_procs([process], timeout=1)[1] or process.status() == "zombie"


def test_preflight_finds_a_missing_program():
    with pytest.raises(RefusedError, match="is not there"):
        Command(["./no-such-program"]).preflight()
