def test_prune_keeps_the_newest_runs_and_the_baselines(project):
    project.suite()
    project.pytest()
    project.promote()
    for _ in range(3):
        project.pytest()
    keys = project.suite_store().run_keys()
    project.digline("prune", "--keep", "1").stdout.fnmatch_lines(
        ["support: removed 3 runs, kept 2"]
    )
    assert project.suite_store().run_keys() == [keys[0], keys[3]]


def test_prune_removes_nothing_while_a_baseline_is_damaged(project):
    project.suite()
    project.promote()
    project.suite_store().baseline_path.write_text("<<<<<<< HEAD\n")
    assert project.digline("prune", "--keep", "0").ret == 64
    assert len(project.suite_store().run_keys()) == 1
