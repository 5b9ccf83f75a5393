import re

import pytest

from digline.cli import execute


def test_the_flag_writes_every_suite_into_one_file_that_links_to_nothing(marked):
    report = (marked.folder / "reports" / "all.html").read_text("utf-8")
    assert "1 case got worse" in report and "2 cases got worse" in report
    assert "<ins>zqxjkworseanswer</ins>" in report
    addresses = re.findall(r'\b(?:href|src|action)="([^"]*)', report)
    assert addresses and all(address.startswith(("#", "data:")) for address in addresses)


def test_the_command_writes_what_it_would_print(marked, tmp_path, capsys):
    command = ["-C", str(marked.folder), "report", "--suite", "odd"]
    assert execute([*command, "-o", str(tmp_path / "new" / "r.html")]) == execute(command) == 0
    assert (tmp_path / "new" / "r.html").read_text("utf-8") == capsys.readouterr().out
    assert execute([*command, "-o", str(tmp_path)]) == 64
    assert f"cannot write {tmp_path}" in capsys.readouterr().err


def test_a_report_that_cannot_be_written_fails_the_run(project):
    project.suite()
    result = project.pytest("--digline-html=.")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stdout.fnmatch_lines(["digline: cannot write *"])


def test_the_report_of_a_red_session_does_not_look_green(project):
    def report(*arguments):
        project.pytest("--digline-html=report.html", *arguments)
        return (project.path / "report.html").read_text("utf-8")

    project.suite()
    project.promote()
    assert "No worse than the baseline" in report() and "pytest failed" not in report()
    assert "cannot be promoted" in report("--digline-promote", "-k", "refund")
    project.write("test_other.py", "def test_plain():\n    assert False")
    assert "for a reason that is no suite" in report()
    (project.path / "test_support.py").unlink()
    assert "test_support.py" in report()


def test_a_suite_that_records_no_answers_is_reported_without_them(project):
    project.suite(settings="record_responses=False")
    project.promote()
    project.answers(refund="Sorry")
    project.pytest("--digline-html=report.html")
    report = (project.path / "report.html").read_text("utf-8")
    assert "1 case got worse" in report and "Not recorded" in report and "Sorry" not in report
