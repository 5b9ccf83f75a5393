import pytest


@pytest.mark.parametrize(
    ("flags", "application"),
    [((), "test_support.py"), (("--toml", "my evals", "--name", "faq"), "my evals/faq_app.py")],
)
def test_a_new_suite_passes_and_then_catches_a_regression(project, flags, application):
    made = project.digline("init", *flags)
    assert made.ret == 0
    made.stdout.fnmatch_lines([f"wrote {application}", "run it: pytest *", '*-m "not digline"*'])
    project.promote().stdout.fnmatch_lines(["  promoted run *: review and commit .digline"])
    assert any(project.path.glob(".digline/default/answers/*/refund-*"))
    file = project.path / application
    file.write_text(file.read_text().replace("within 10 days", "soon"))
    result = project.pytest()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["  contains*5/5 → 0/15*"])


def test_nothing_is_written_when_one_file_is_there(project):
    mine = project.write("support_cases.csv", "mine")
    result = project.digline("init", "--toml")
    assert result.ret == 64
    result.stderr.fnmatch_lines(["*support_cases.csv*--name*"])
    assert mine.read_text() == "mine"
    assert [path.name for path in project.path.glob("support*")] == [mine.name]


def test_a_name_that_could_not_be_a_function_is_refused(project):
    assert project.digline("init", "--name", "../up").ret == 64


@pytest.mark.parametrize("first", [(), ("--toml", "evals")])
def test_a_project_that_has_a_suite_gets_only_the_jobs(project, digline, first):
    assert digline("init", *first)[0] == 0
    before = set(project.path.rglob("*.*"))
    assert digline("init", "--ci")[0] == 0
    written = {path.name for path in set(project.path.rglob("*.*")) - before if path.is_file()}
    assert written == {"digline.yml", "digline-live.yml"}


def test_a_suite_that_is_named_is_written_beside_another(project, digline):
    assert digline("init")[0] == digline("init", "--ci", "--name", "faq")[0] == 0
    assert (project.path / "test_faq.py").is_file()
