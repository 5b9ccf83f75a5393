"""A command that deepens a baseline, or settles a merge, approves no fall."""

from tests.plugin.gating.test_noise import BODY, TURNS

IDS = ("c0", "c1", "c2")


def refused_and_then_accepted(project, flags, purpose):
    path = project.suite_store().baseline_path
    before = path.read_bytes()
    result = project.pytest("--digline-promote", *flags)
    result.stdout.fnmatch_lines([f"*was not promoted: c0* fell, and {purpose} approves no fall"])
    assert (result.ret, path.read_bytes()) == (1, before)
    project.calls()
    accepted = project.pytest(*project.next_command(result))
    assert (accepted.ret, project.calls()) == (0, [])
    return result, project.suite_store().baseline().run.cases["c0"].verdicts[0]


def test_deepening_shows_a_fall_before_anyone_can_approve_it(project):
    project.suite(IDS, '[Contains("Northwind")]', "samples=5", BODY, marks=TURNS)
    project.promote()
    project.answers(c0="01")
    _, verdict = refused_and_then_accepted(project, ["--digline-samples=20", "-k=c0"], "deepening")
    assert (verdict.score, len(verdict.scores)) == (0.5, 20)


def test_settling_a_merge_shows_a_fall_that_neither_side_had(project):
    project.suite(IDS, '[Contains("Northwind")]', "", BODY, marks=TURNS)
    project.promote()
    path = project.suite_store().baseline_path
    [ours] = [line for line in path.read_text().splitlines() if '"id":"c0"' in line]
    theirs = ours.replace('"promoted_at":"2', '"promoted_at":"1')
    path.write_text(
        path.read_text().replace(ours, f"<<<<<<< a\n{ours}\n=======\n{theirs}\n>>>>>>> b")
    )
    project.answers(c0="0")
    shown, verdict = refused_and_then_accepted(project, ["--digline-changed"], "settling a merge")
    shown.stdout.fnmatch_lines(["support[[]c0] got worse"])
    assert verdict.score == 0
