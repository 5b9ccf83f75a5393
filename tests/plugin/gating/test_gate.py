import pytest


@pytest.fixture
def promoted(project):
    project.suite()
    project.promote()
    return project


def test_an_unchanged_suite_is_green_against_its_baseline(promoted):
    result = promoted.pytest("--digline-ci")
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["*plans 3 calls", "*100%*", "support: 3 unchanged"])


def test_a_broken_answer_fails_its_item_alone_and_shows_what_changed(promoted):
    promoted.answers(refund="Sorry, I can't help")
    result = promoted.pytest()
    assert result.ret == 1
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(
        [
            "support[[]refund] got worse",
            '  contains  pass → fail   "Northwind" is missing',
            "  input     What of refund?",
            "  - Hello from Northwind",
            "  + Sorry, I can't help",
            "support: 1 worse, 2 unchanged",
            "*set samples=5*",
            "  intended? pytest test_support.py --digline-promote --digline-run=2*",
        ]
    )
    result.stdout.no_fnmatch_line("*pytest_digline*.py*")


@pytest.mark.parametrize(("tolerance", "exit_code"), [(0, 1), (0.1, 1), (0.15, 0)])
def test_a_score_that_falls_beyond_its_tolerance_fails_above_its_threshold(
    project, tolerance, exit_code
):
    project.suite(checks=f"[digline.check(quality, threshold=0.7, tolerance={tolerance})]")
    project.promote()
    project.answers(refund="quality=0.75")
    result = project.pytest()
    assert result.ret == exit_code
    assert ("0.9 → 0.75" in result.stdout.str()) == bool(exit_code)


def test_a_flip_fails_whatever_the_tolerance(project):
    project.suite(checks="[digline.check(quality, threshold=0.85, tolerance=0.5)]")
    project.promote()
    project.answers(refund="quality=0.8")
    project.pytest().assert_outcomes(passed=3, failed=1)


QUALITY = "digline.check(quality, threshold=0.7)"
XFAIL = "import pytest\n@pytest.mark.xfail"
NEVER_GREEN = {
    "new failing case": ({"ids": ("parcel", "refund", "password", "bad")}, "no baseline excuses"),
    "edited check": ({"checks": f'[Contains("Southwind"), {QUALITY}]'}, "contains was edited"),
    "removed check": ({"checks": f"[{QUALITY}]"}, "check contains was removed"),
    "deleted case": ({"ids": ("parcel", "password")}, "case refund was removed"),
    "edited case": ({"cases": "[Case(i) for i in ('parcel', 'refund', 'password')]"}, "edited"),
    "suspended case": ({"settings": "suspended={'refund': 'later'}"}, "refund was suspended"),
    "renamed suite": ({"name": "help"}, "no longer declares it"),
    "moved tenant": ({"settings": "tenant='other'"}, "no longer declares it"),
    "lower threshold": (
        {"checks": '[Contains("Northwind"), digline.check(quality, threshold=0.5)]'},
        "threshold of check quality went from 0.7 to 0.5",
    ),
    "raised threshold": (
        {"checks": '[Contains("Northwind"), digline.check(quality, threshold=0.95)]'},
        "got worse",
    ),
    "wider tolerance": (
        {"checks": f'[Contains("Northwind", tolerance=0.1), {QUALITY}]'},
        "tolerance of check contains went from 0 to 0.1",
    ),
    "raising target": ({"body": "raise ValueError('down')"}, "ValueError: down"),
    "exiting target": ({"body": "raise SystemExit(0)"}, "SystemExit"),
    "xfailing target": ({"body": "import pytest; pytest.xfail('meh')"}, "XFailed"),
    "answer of None": ({"body": "return None"}, "the answer is None"),
    "NaN": ({"checks": f'[Contains("Northwind"), {QUALITY}, lambda o: float("nan")]'}, "NaN"),
    "xfail unrun": ({"marks": f"{XFAIL}(run=False)"}, "a mark or a rerun hid"),
    "xfailed error": ({"marks": XFAIL, "body": "1 / 0"}, "a mark or a rerun hid"),
}


@pytest.mark.parametrize(("edit", "said"), NEVER_GREEN.values(), ids=NEVER_GREEN)
def test_no_edit_that_hides_or_breaks_something_is_green(promoted, edit, said):
    promoted.answers(bad="no")
    promoted.suite(**edit)
    result = promoted.pytest()
    assert result.ret == 1
    assert said in result.stdout.str()


def test_an_xfail_mark_cannot_hide_a_regression(promoted):
    promoted.answers(refund="no")
    promoted.suite(marks=XFAIL)
    result = promoted.pytest()
    result.assert_outcomes(xpassed=2, xfailed=1, failed=1)
    result.stdout.fnmatch_lines(
        ["a mark or a rerun hid*refund", "FAILED test_support.py::test_support*"]
    )


def test_adding_and_tightening_need_no_promotion(promoted):
    promoted.suite(
        ids=("parcel", "refund", "password", "gift"),
        checks='[Length(maximum=99), Contains("Northwind", name="brand", strict=True), '
        "digline.check(quality, threshold=0.8)]",
    )
    promoted.pytest().assert_outcomes(passed=5)


def test_a_deleted_suite_file_fails_until_its_baseline_is_deleted(promoted):
    (promoted.path / "test_support.py").unlink()
    promoted.write("test_other.py", "def test_other(): pass")
    result = promoted.pytest()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*its file test_support.py is gone*"])
    promoted.suite_store().baseline_path.unlink()
    assert promoted.pytest().ret == 0


def test_a_renamed_baseline_follows_a_renamed_suite(promoted):
    baseline = promoted.suite_store().baseline_path
    promoted.suite(name="help")
    baseline.rename(baseline.with_name("help.jsonl"))
    promoted.pytest("--digline-ci").assert_outcomes(passed=4)


def test_running_another_file_says_nothing_of_this_suite(promoted):
    promoted.write("test_other.py", "def test_other(): pass")
    result = promoted.pytest("test_other.py")
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*= digline =*")


def test_a_failure_already_in_the_baseline_is_xfailed_until_it_gets_worse(project):
    project.suite()
    project.answers(refund="Northwind quality=0.5")
    assert project.pytest().ret == 1
    project.promote().stdout.fnmatch_lines(["*now a known failure: refund quality"])
    result = project.pytest("-rx")
    result.assert_outcomes(passed=3, xfailed=1)
    result.stdout.fnmatch_lines(["support: 1 known failure, 2 unchanged"])
    project.answers(refund="Northwind quality=0.4")
    project.pytest().assert_outcomes(passed=3, failed=1)


def test_an_error_is_an_error_in_junit_with_its_cause_once(promoted):
    promoted.suite(body="return ask(case) if case.id != 'refund' else {}['index offline']")
    result = promoted.pytest("--junitxml=junit.xml", "-rN")
    result.assert_outcomes(passed=3, errors=1)
    assert promoted.junit() == {"tests": 4, "failures": 0, "errors": 1, "skipped": 0}
    result.stdout.fnmatch_lines(["*Traceback*", "*test_support.py*in test_support"])
    assert result.stdout.str().count("the target failed") == 1


def test_a_suite_with_every_case_suspended_fails(project):
    project.suite(cases="[Case('a', suspended='waiting for legal')]")
    result = project.pytest("-rsE")
    result.assert_outcomes(skipped=1, errors=1)
    result.stdout.fnmatch_lines(["support: 1 suspended", "*nothing was judged", "*for legal*"])


def test_a_missing_baseline_fails_only_under_ci(project):
    project.suite()
    project.pytest().stdout.fnmatch_lines(["*there is no baseline*", "*4 passed*"])
    assert project.pytest("--digline-ci").ret == 1


@pytest.mark.parametrize(
    "edit",
    [
        {"marks": "import pytest\n@pytest.mark.skip"},
        {"marks": "import pytest\npytest.importorskip('no_such_module')"},
        {"body": "import pytest; return pytest.skip() if case.id == 'refund' else ask(case)"},
    ],
    ids=["suite", "file", "case"],
)
def test_a_skip_is_announced_and_fails_under_ci(promoted, edit):
    promoted.write("test_other.py", "def test_other(): pass")
    promoted.suite(**edit)
    result = promoted.pytest()
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*pytest skipped*"])
    assert promoted.pytest("--digline-ci").ret == 1


@pytest.mark.parametrize(
    "selection", [("-k", "refund"), ("test_support.py::test_support[refund]",)]
)
def test_a_selection_calls_only_its_cases_and_is_no_removal(promoted, selection):
    assert promoted.pytest(*selection).ret == 0
    assert promoted.calls() == ["refund"]


def test_another_environment_is_only_shown(promoted):
    result = promoted.pytest("--digline-env=staging")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*environment staging, and the baseline's is local"])


@pytest.mark.parametrize("suite_level_only", [False, True])
def test_xdist_gives_the_serial_outcome(promoted, suite_level_only):
    if suite_level_only:
        promoted.suite(ids=("parcel", "password"))
    else:
        promoted.answers(refund="no", parcel=None)
    serial = promoted.pytest("--junitxml=serial.xml")
    called = sorted(promoted.calls())
    runs = len(promoted.suite_store().run_keys())
    spread = promoted.pytest("-n", "2", "--junitxml=spread.xml")
    assert spread.ret == serial.ret == 1
    assert spread.parseoutcomes() == serial.parseoutcomes()
    assert promoted.junit("spread.xml") == promoted.junit("serial.xml")
    assert sorted(promoted.calls()) == called == sorted(set(called))
    assert len(promoted.suite_store().run_keys()) == runs + 1


def test_pytest_exit_cannot_make_an_unfinished_suite_green(promoted):
    promoted.write(
        "conftest.py",
        """
        import pytest
        def pytest_runtest_setup(item):
            if "refund" in item.name:
                pytest.exit("enough", returncode=0)
        """,
    )
    assert promoted.pytest().ret == 2
