"""An error in pytest's own set-up has a kind, a place and a command."""

SUITES = """\
import digline, pytest
from digline.checks import Contains
@digline.suite([digline.Case("a")], [Contains("x")])
def test_typo(case, clinet): return "x"
@pytest.mark.skipif(True)
@digline.suite([digline.Case("a")], [Contains("x")])
def test_mark(case): return "x"
@pytest.fixture
def built(request): return request.getfixturevalue("zq" + "_secret")
@digline.suite([digline.Case("a")], [Contains("x")])
def test_built(case, built): return "x"
"""


def test_a_mistyped_fixture_and_a_wrong_mark(agent, project, person):
    project.write("test_it.py", SUITES)
    reply = agent("run", suite="test_it.py")
    errors = {suite["suite"]: suite["changed"][0]["error"] for suite in reply["suites"]}
    for suite, kind, line, shown in [
        ("typo", "FixtureLookupError", 3, "fixture 'clinet' not found"),
        ("mark", "Failed", 5, "you need to specify reason"),
        ("built", "FixtureLookupError", 9, "zq_secret"),
    ]:
        assert errors[suite]["kind"] == kind
        assert errors[suite]["locations"] == [f"{project.path / 'test_it.py'}:{line}"]
        assert shown in person(errors[suite]["reproduce"])[1]
    assert errors["typo"]["sentence"].endswith("there is no fixture clinet")
    assert "zq_secret" not in agent.heard
