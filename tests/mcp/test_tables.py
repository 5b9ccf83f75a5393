def test_an_agent_ranks_several_runs_and_gets_no_note(project, agent, digline):
    ids = [f"case{number}" for number in range(12)]
    project.suite(ids=ids)
    project.promote("--digline-note=zqxjk by a person")
    project.answers(**dict.fromkeys(ids, "Sorry"))
    ran = agent("run", suite="support")
    assert "zqxjk by a person" in digline("list")[1]

    table = agent("diff", runs=["baseline"], last=1)
    assert table == digline("diff", "baseline", "--last=1", "--json")[1]
    assert table["verdict"] == "one is best"
    assert [run["place"] for run in table["runs"]] == ["best", "worse"]
    refused = agent("diff", runs=["latest", "--nonsense"])
    assert refused["exit_code"] == 64
    assert "zqxjk" not in str([ran, table, agent("list_runs"), agent("case_history")])

    project.answers(**dict.fromkeys(ids[:6]))
    erred = agent("run", suite="support")["suites"][0]["key"]
    table = agent("diff", last=2)
    assert (table["verdict"], table["runs"][1]["place"]) == ("cannot tell", "erred")
    assert table["notes"] == [f"{erred} erred on 6 cases: case0, case1, case2 and 3 more"]
    assert agent("diff")["run"]["errors"] == table["runs"][1]["errors"] == 6
