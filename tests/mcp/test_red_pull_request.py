"""What an agent meets on a red pull request."""

import pytest

from digline import UsageError, read_cases
from tests.support.shop import Shop, model  # noqa: F401


def test_an_agent_pays_only_for_what_changed_and_is_told_the_line(agent, project, model):  # noqa: F811
    project.write("conftest.py", f"import os; os.environ.update({model.environment!r})")
    shop = Shop(project, model)
    shop.suite(["refund", "return", "hello"], "samples=5, replay=True")
    shop.prompt("Be brief.", "OLDMARKER is the word.")
    shop.fails_when(lambda prompt, case: "figures" in prompt and case == "refund")
    shop.approve()
    assert (agent("run", max_calls=1)["verdict"], model.requests()) == ("no worse", [])

    shop.prompt("Be warm.", "Be brief.", "Leave out NEWMARKER figures.")
    [suite] = agent("run", max_calls=17)["suites"]
    assert (suite["verdict"], len(model.requests())) == ("worse", 17)
    assert suite["changed"][0]["parts"] == [{"part": "system prompt", "turn": 1}]
    assert "worse already" in str(suite["findings"]) and "resume" not in str(suite)

    [culprit] = agent("blame")["culprits"]
    assert (culprit["file"], culprit["line"], culprit["cases"]) == ("prompt.txt", 3, ["refund"])
    assert any("calls" in message for *_, message in agent.progress)
    assert "MARKER" not in agent.heard

    baseline = project.suite_store().baseline_path
    *kept, last = baseline.read_text().splitlines(keepends=True)
    baseline.write_text(
        "".join([*kept[:-1], "<<<<<<< a\n", kept[-1], "=======\n>>>>>>> b\n", last])
    )
    [error] = agent("compare")["errors"]
    assert "merge conflict" in error["sentence"] and "promote" not in str(error)


def test_a_whole_run_says_how_it_differs_from_the_last_whole_one(project, digline):
    project.suite()
    project.pytest()
    project.suite(body="return ask(case) + '!'")
    project.pytest("-k", "refund")
    project.pytest()
    whole, partial, _ = digline("list", "--json")[1]["runs"]
    assert whole["differs"] == partial["differs"] == ["edited test_support.py"]


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [("a.csv", "id,question\n", "a,b\n"), ("a.jsonl", "\n", '{"id": "a"}\n'), ("a.yaml", "\n", "")],
)
def test_a_case_file_in_conflict_is_called_that(tmp_path, name, head, row):
    (tmp_path / name).write_text(f"{head}<<<<<<< HEAD\n{row}=======\n{row}>>>>>>> other\n")
    with pytest.raises(UsageError, match="holds a merge conflict at line 2"):
        read_cases(tmp_path / name)


def test_a_cell_may_quote_a_conflict(tmp_path):
    cell = "Mend:\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other"
    (tmp_path / "a.csv").write_text(f'id,question\na,"{cell}"\n')
    assert read_cases(tmp_path / "a.csv")[0].vars == {"question": cell}
