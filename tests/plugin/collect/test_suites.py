import pytest

HEAD = """
import asyncio, sqlite3, pytest, digline
from digline import Case
from digline.checks import Contains, Equals
CASES = [Case("a"), Case("b")]
"""


def write(project, source):
    project.write("test_it.py", HEAD + project.write("draft", source).read_text())


def test_targets_take_fixtures_and_may_be_async_or_methods(project):
    write(
        project,
        """
        @pytest.fixture
        def database(case):
            with sqlite3.connect(":memory:") as connection:
                yield lambda: connection.execute("select ?", ["ok " + case.id]).fetchone()[0]
            connection.close()

        @digline.suite(CASES, [lambda output, case: output == "ok " + case.id])
        def test_sync(case, database):
            return database()

        async def slow_check(output):
            return output == {"n": [1]}

        @digline.suite(CASES, [slow_check])
        async def answers(case):
            await asyncio.sleep(0)
            return digline.Response({"n": [1]}, cost_usd=0.05)

        class TestGroup:
            @digline.suite([Case("own", expected="x", checks=[Equals()])])
            def test_method(self, case):
                return "x"
        """,
    )
    result = project.pytest("-v", "-W", "error")
    result.assert_outcomes(passed=8)
    result.stdout.fnmatch_lines(
        ["test_it.py::TestGroup::test_method PASSED*", "answers: 2 new · $0.10"]
    )


VARIANTS = """
@pytest.fixture(params=["en"], scope="module")
def language(request):
    return request.param

@pytest.mark.parametrize("model", ["small", "org/large"])
@digline.suite(CASES, [Contains("en")])
def test_support(case, model, language):
    return model + language
"""


def test_each_variant_is_a_suite_with_its_own_baseline_and_node_id(project):
    write(project, VARIANTS)
    project.promote().assert_outcomes(passed=6)
    assert project.suite_store("support[en-org/large]").baseline().run.header.size == 2
    result = project.pytest("test_it.py::test_support[en-small]", "--digline-ci", "-v")
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["test_it.py::test_support[[]en-small] PASSED*"])


def test_a_key_promotes_only_the_variant_that_it_belongs_to(project):
    write(project, VARIANTS)
    project.promote(project.next_command(project.pytest())[-1])
    assert project.suite_store("support[en-org/large]").baseline_path.exists()
    assert not project.suite_store("support[en-small]").baseline_path.exists()


def test_a_printed_node_id_can_be_passed_back(project):
    project.suite(ids=("caffè [1] a::b", "plain"))
    [node_id] = [line for line in project.pytest("--co", "-q").outlines if "caff" in line]
    project.pytest(node_id).assert_outcomes(passed=2)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("@digline.suite(CASES, [])\ndef test_a(case): ...", "case a has no check"),
        ("@digline.suite([], [Equals()])\ndef test_a(case): ...", "has no case"),
        ("@digline.suite(CASES * 2, [Equals()])\ndef test_a(case): ...", "duplicate id a"),
        ("@digline.suite(CASES, [Equals()])\ndef test_a(): ...", "a `case` parameter"),
        ("@digline.suite('no.csv', [Equals()])\ndef test_a(case): ...", "cannot read *no.csv"),
        ("@digline.suite(CASES, [Equals()], tenant='../x')\ndef test_a(case): ...", "tenant"),
        ("@digline.suite(CASES, [Equals], samples=2)\ndef test_a(case): ...", "is a class"),
        (
            "@digline.suite(CASES, [Equals()])\ndef test_a(case): ...\n"
            "@digline.suite(CASES, [Equals()], name='a')\ndef test_b(case): ...",
            "are both suite a",
        ),
    ],
)
def test_a_wrong_suite_is_refused_without_a_traceback(project, source, said):
    write(project, source)
    result = project.pytest()
    assert result.ret == 2
    result.stdout.fnmatch_lines([f"*{said}*"])
    result.stdout.no_fnmatch_line("*digline/*.py*")


def test_a_failing_fixture_is_recorded_as_an_error(project):
    project.suite()
    project.write("conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef app(): 1 / 0")
    assert project.pytest().ret == 1
    assert project.suite_store().run("latest").cases["refund"].failure.kind == "ZeroDivisionError"


def test_last_failed_calls_only_the_failed_case(project):
    project.suite()
    project.promote()
    project.answers(refund="no")
    project.pytest()
    project.calls()
    assert project.pytest("--lf").ret == 1
    assert project.calls() == ["refund"]


def test_pdb_stops_in_the_target(project):
    project.suite(ids=("a",), body="local_clue = 41; raise ValueError")
    child = project.start("--pdb", stdin=-1)
    assert "(Pdb) 42" in child.communicate("local_clue + 1\nc\n", timeout=30)[0]


@pytest.mark.parametrize("flag", ["--collect-only", "--setup-plan", "--fixtures"])
def test_listing_calls_nothing_and_stores_nothing(project, flag):
    project.suite()
    assert project.pytest(flag).ret == 0
    assert project.calls() == []
    assert not (project.path / ".digline").exists()


def test_a_serial_suite_loads_only_what_it_uses(project):
    project.write(
        "test_lean.py",
        """
        import sys
        import digline
        from digline.checks import Contains

        @digline.suite([digline.Case("a")], [Contains("nothing")])
        def test_loaded(case):
            unused = {"asyncio", "sqlite3", "digline.checks.judged.rubric", "digline.targets.http"}
            unused |= {"digline.llm.apis.catalogue", "digline.llm.providers.provider"}
            unused |= {"digline.engine.conversation", "digline.runs.promoting"}
            if sys.version_info >= (3, 14):
                unused.remove("asyncio")  # pytest loads pdb, which loads it
            return " ".join(unused & set(sys.modules)) or "nothing"
        """,
    )
    result = project.spawn("-q")
    assert result.ret == 0, result.stdout.str()


def test_a_project_with_no_suite_sees_nothing_of_digline(project):
    project.write(
        "test_plain.py",
        """
        import sys

        def test_little_is_imported():
            heavy = {"msgspec", "numpy", "digline.core", "pytest_digline.session"}
            assert not heavy & set(sys.modules)
        """,
    )
    result = project.spawn("-q")
    result.assert_outcomes(passed=1)
    assert "digline" not in result.stdout.str()
    assert not (project.path / ".digline").exists()


def test_the_store_above_the_rootdir_is_found_inside_a_repository(project):
    project.suite()
    (project.path / ".git").mkdir()
    (project.path / ".digline").mkdir()
    project.write("service/pytest.ini", "")
    for name in ("test_support.py", "answers.json"):
        (project.path / name).rename(project.path / "service" / name)
    project.promote("service")
    assert project.suite_store().baseline().run.header.source == "service/test_support.py"
