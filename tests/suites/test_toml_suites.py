"""TOML suites through a real pytest."""

import json

import pytest

from tests.support.loopback import HANG, Reply, completion

CASES = """
[[cases]]
id = "a"
vars = { q = "one" }
[[cases]]
id = "b"
vars = { q = "two" }
"""
HTTP = '[target]\ntype = "http"\nurl = "${APP_URL}/ask"\noutput_path = "answer"\n'
PROVIDER = '[target]\ntype = "provider"\nprovider = "openai/m"\nprompt_file = "prompt.txt"\n'
HELLO = '[[assertions]]\ntype = "contains"\nneedle = "Hello"\n'
RUBRIC = (
    '[[assertions]]\ntype = "llm_rubric"\nrubric = "Kind"\nthreshold = 0.5\njudge = "openai/j"\n'
)
SERIAL = "[suite]\nconcurrency = 1\n"


@pytest.fixture
def suite(project, server):
    server.reply({"answer": "Hello"})
    project.write("prompt.txt", "Say {q}")
    return lambda *parts, name="faq.digline.toml": project.write(name, "".join([*parts, CASES]))


def test_cases_are_ordinary_items_and_one_head_comes_first(project, server, suite):
    suite(HTTP, HELLO)
    result = project.pytest("-v", "--junitxml=junit.xml")
    result.stdout.fnmatch_lines(["faq.digline.toml::faq[[]a[]] PASSED*"])
    assert project.junit() == {"tests": 3, "failures": 0, "errors": 0, "skipped": 0}
    assert server.heads == [0]
    server.reply({"answer": "Hello"})
    assert project.pytest("faq.digline.toml::faq[b]").ret == 0
    assert [request.body for request in server.requests] == [{"q": "two"}]


def test_each_case_is_called_once_under_xdist(project, server, suite):
    suite(HTTP, HELLO)
    project.pytest("-n", "2").assert_outcomes(passed=3)
    assert len(server.requests) == 2


def test_which_files_are_collected(project, suite):
    suite(SERIAL, HTTP, HELLO, name="evals/named.toml")
    project.write("other.toml", "[tool]\n")
    assert project.pytest().ret == pytest.ExitCode.NO_TESTS_COLLECTED
    project.pytest("other.toml").stderr.fnmatch_lines(["*not found*"])
    project.pytest("evals/named.toml").assert_outcomes(passed=3)
    project.pytest("-o", "digline_files=evals/*.toml").assert_outcomes(passed=3)
    (project.path / "other.toml").write_bytes(b"[suite]\nname = '\xe9'")
    project.pytest("other.toml").stdout.fnmatch_lines(["*not UTF-8 at byte offset 16*"])


def test_a_parametrized_fixture_makes_a_suite_of_each_value(project, server, suite):
    suite(HTTP.replace("/ask", "/${SIZE}"), HELLO)
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(autouse=True, scope="module", params=["small", "large"])
        def size(request):
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("SIZE", request.param)
                yield
        """,
    )
    project.pytest().assert_outcomes(passed=6)
    assert [request.path for request in server.requests] == ["/small"] * 2 + ["/large"] * 2
    project.pytest("faq.digline.toml::faq[large]").assert_outcomes(passed=3)


def test_an_unset_variable_is_refused_only_when_the_target_is_to_be_called(
    project, suite, monkeypatch
):
    suite(HTTP, HELLO)
    project.promote()
    monkeypatch.delenv("APP_URL")
    refused = project.pytest()
    assert refused.ret == pytest.ExitCode.USAGE_ERROR
    refused.stderr.fnmatch_lines(["*faq.digline.toml: url reads * APP_URL, which is not set"])
    for flag in ("--collect-only", "--digline-run=latest", "--digline-rejudge=latest"):
        assert project.pytest(flag).ret == 0


@pytest.mark.parametrize(
    "source",
    [
        "def answer(asked): return 'Hello ' + asked.vars['q']",
        "async def answer(case, tmp_path): return f'Hello {tmp_path}'",
        "from digline.targets import Http\nanswer = Http('${APP_URL}', output_path='answer')",
    ],
)
def test_a_python_function_can_be_the_target(project, suite, source):
    suite(
        '[target]\ntype = "python"\nfunction = "shop.bot:answer"\n', HELLO, name="e/a.digline.toml"
    )
    project.write("shop/bot.py", source)
    project.pytest().assert_outcomes(passed=3)


def test_a_refused_key_stops_the_suite_with_one_message(project, server, suite):
    suite(SERIAL, PROVIDER, HELLO)
    server.reply(Reply(401))
    result = project.pytest()
    result.assert_outcomes(errors=1, skipped=2)
    result.stdout.fnmatch_lines(["*openai/m answered HTTP 401, so it refuses the key*"])
    assert len(server.requests) == 1


def test_a_judge_with_no_key_stops_the_suite_before_the_target_is_paid(project, server, suite):
    suite(HTTP, RUBRIC.replace('"openai/j"', '{provider = "openai/j", api_key_env = "NO_KEY"}'))
    result = project.pytest()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*NO_KEY is not set*"])
    assert server.requests == []


def test_a_hung_application_errors_its_cases(project, server, suite):
    suite("[suite]\ntimeout = 0.5\n", HTTP, HELLO)
    server.reply(HANG)
    result = project.pytest()
    assert result.parseoutcomes()["errors"] >= 2
    result.stdout.fnmatch_lines(["*could not be judged*timed out*"])


def test_truncated_replies_count_against_the_cap(project, server, suite):
    suite(SERIAL, PROVIDER, HELLO)
    project.pytest("--digline-max-usd=1").stderr.fnmatch_lines(["*price is unknown*"])
    suite(SERIAL, PROVIDER, "pricing = {input_per_mtok = 1000, output_per_mtok = 0}\n", HELLO)
    server.reply(lambda request: completion(request, cut=True))
    assert project.pytest("--digline-max-usd=1").ret == 1
    assert len(server.requests) == 1


def judge_gives(score):
    def reply(request):
        judging = request.body["model"] == "j"
        return completion(request, json.dumps({"score": score}) if judging else "Hello")

    return reply


def test_a_changed_prompt_or_model_is_named_and_a_pinned_prompt_fails(project, server, suite):
    server.reply(completion)
    suite(PROVIDER, HELLO)
    project.promote()
    project.write("prompt.txt", "Please say {q}")
    suite(PROVIDER.replace("openai/m", "openai/newer"), HELLO)
    result = project.pytest()
    assert result.ret == 0
    result.stdout.fnmatch_lines_random(["*artifact prompt.txt changed*", "*model*newer*"])
    suite('[suite]\npinned = ["./prompt.txt"]\n', PROVIDER, HELLO)
    result = project.pytest()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*pinned file prompt.txt changed*"])


def test_canaries_calibration_aggregates_and_rejudging_are_reached(project, server, suite):
    suite(
        PROVIDER,
        RUBRIC,
        '[[assertions]]\ntype = "mean"\nover = "llm_rubric"\nthreshold = "1/2"\n',
        '[[cases]]\nid = "canary"\ncanary = true\nvars = {q = "x"}\n',
        '[[cases]]\nid = "band"\n',
        'calibration = {output = "Hi", check = "llm_rubric", low = 0.6, high = 0.8}\n',
    )
    server.reply(judge_gives(0.7))
    project.promote()
    server.reply(judge_gives(0.9))
    result = project.pytest("--digline-rejudge=latest")
    assert result.ret == 1
    result.stdout.fnmatch_lines_random(["*canary*moved*", "*calibration*band*", "*0.7 → 0.9*"])
    assert {request.body["model"] for request in server.requests} == {"j"}


def test_a_python_suite_takes_json_assertions_and_a_ready_made_target(project, server):
    own = [{"type": "not_contains", "needle": "Hello"}]
    cases = [{"id": "a", "vars": {"q": 1}}, {"id": "b", "vars": {"q": 2}, "assertions": own}]
    project.write("evals/cases.json", json.dumps(cases))
    project.write("evals/prompt.txt", "Say {q}")
    project.write(
        "evals/test_faq.py",
        """
        import digline
        from digline.checks import Contains
        from digline.targets import Prompt

        target = Prompt("anthropic/m", prompt_file="prompt.txt")
        test_faq = digline.suite("cases.json", [Contains("Hello")], name="faq")(target)
        """,
    )
    result = project.pytest("-vv", "-o", "collect_imported_tests=false")
    result.stdout.fnmatch_lines(["evals/test_faq.py::test_faq[[]b[]] FAILED*"])
    result.assert_outcomes(passed=2, failed=1)
    assert [each.path for each in project.suite_store().run("latest").header.artifacts] == [
        "prompt.txt"
    ]


def test_a_registered_check_serves_its_own_folder_and_cannot_replace_another(project, suite):
    hook = "def {0}(output): return True\ndef pytest_digline_checks(): return [{0}]"
    for folder in ("inside", "outside"):
        suite(HTTP, '[[assertions]]\ntype = "polite"\n', name=f"{folder}/{folder}.digline.toml")
    project.write("inside/conftest.py", hook.format("polite"))
    result = project.pytest("--continue-on-collection-errors")
    result.assert_outcomes(passed=3, errors=1)
    result.stdout.fnmatch_lines(["*outside.digline.toml, line 6, assertions #1: unknown type*"])
    project.write("inside/conftest.py", hook.format("contains"))
    project.pytest("inside").stdout.fnmatch_lines(["two checks are registered as contains*"])
