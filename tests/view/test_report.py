import re

import pytest
from playwright.sync_api import expect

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
    assert "cannot be promoted" in report("--digline-promote", "--digline-rejudge=latest")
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


def test_a_report_with_case_data_is_for_its_owner_alone(project, digline):
    project.suite()
    report = project.write("report.html", "an earlier one")
    report.chmod(0o644)
    project.pytest("--digline-html=report.html")
    digline("report", "-o", "new.html")
    assert [path.stat().st_mode & 0o077 for path in (report, project.path / "new.html")] == [0, 0]


def test_no_green_report_stays_when_conftest_fails(page, project):
    project.suite()
    project.promote()
    project.pytest("--digline-html=report.html")
    page.goto((project.path / "report.html").as_uri())
    expect(page.locator("h1")).to_contain_text("No worse")
    project.write("conftest.py", "import nothing_of_this_name")
    project.pytest("--digline-html=report.html")
    page.reload()
    expect(page.get_by_role("heading")).to_have_text(["!pytest failed", "No suite ran"])


@pytest.mark.parametrize("line", [1, 3], ids=["plan", "sample"])
def test_a_damaged_line_in_the_baseline_s_run_blocks_no_comparison(
    page, project, serve, digline, line
):
    project.write("prompt.txt", "Be brief")
    project.suite(settings="artifacts=['prompt.txt']")
    project.promote()
    old = project.suite_store().run_file("latest").path
    lines = old.read_bytes().splitlines(keepends=True)
    lines[line] = lines[line][:30] + b"\n"
    old.write_bytes(b"".join(lines))
    project.write("prompt.txt", "Be rude")
    project.answers(refund="Sorry")
    assert project.pytest("--digline-html=report.html").ret == 1
    assert digline("report", "-o", "again.html")[0] == 0
    origin, _, secret = serve(project.path).links[0].partition("/?")
    reports = ((project.path / name).as_uri() for name in ("report.html", "again.html"))
    for address in (f"{origin}/compare?{secret}", *reports):
        page.goto(address)
        expect(page.locator("h1")).to_contain_text("1 case got worse")
        expect(page.locator(".case.bad .answer.ins .text")).to_have_text(["Sorry"])
