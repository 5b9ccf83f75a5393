import shutil

import pytest

from digline import RefusedError
from digline.runs.merging import merge
from digline.store.workspace import Workspace

MANY = tuple(f"c{number}" for number in range(12))


def shard(project, share, *flags):
    """Run a shard, and move its file to where CI would download it."""
    result = project.pytest(f"--digline-shard={share}", *flags)
    folder = project.path / "shards" / share.replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.move(project.suite_store().run_file("latest").path, folder)
    return result


@pytest.fixture
def promoted(project):
    project.suite(ids=MANY)
    project.promote()
    return project


def test_shards_join_into_a_run_that_is_gated_and_promoted(promoted):
    promoted.answers(c3="no")
    results = [shard(promoted, f"{index}/3") for index in (1, 2, 3)]
    assert sorted(result.ret for result in results) == [0, 0, 1]
    results[0].stdout.fnmatch_lines(["*shard 1/3: this gate is incomplete*"])
    assert sorted(promoted.calls()) == sorted(MANY)
    merged = promoted.digline("merge", "shards", "--markdown", "summary.md")
    assert merged.ret == 1
    assert "| `c3` | `contains` | worse |" in (promoted.path / "summary.md").read_text()
    merged.stdout.fnmatch_lines(["support: 1 worse, 11 unchanged", "*c3 contains pass → fail"])
    assert promoted.suite_store().run_file("latest").samples("c3")[0].response.output == "no"
    promoted.promote(*promoted.next_command(merged))
    assert promoted.pytest().ret == 0


def test_the_latest_shards_of_the_store_join_though_one_is_empty(project):
    project.suite(ids=("only",))
    assert [project.pytest(f"--digline-shard={index}/2").ret for index in (1, 2)] == [0, 0]
    assert project.pytest("--digline-promote", "--digline-run=latest").ret == 1
    assert project.digline("merge").ret == 0
    project.promote("--digline-run=latest")


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ((), "2/2 is missing"),
        (("1/2",), "1/2 is there more than once"),
        (("2/3",), "divide it in different ways"),
        (("2/2", "-k", "c1"), "leave a gap"),
        (("2/2", "--digline-env=other"), "different environments"),
    ],
)
def test_gaps_overlaps_and_differences_are_refused(promoted, second, said):
    shard(promoted, "1/2")
    if second:
        shard(promoted, *second)
    with pytest.raises(RefusedError, match=said):
        merge(Workspace(promoted.path), [promoted.path / "shards"])
    assert len(promoted.suite_store().run_keys()) == 1


def test_shards_of_different_rules_are_refused(promoted):
    shard(promoted, "1/2")
    promoted.suite(ids=MANY, checks="[Contains('Hello')]")
    shard(promoted, "2/2")
    result = promoted.digline("merge", "shards")
    assert result.ret == 64
    result.stderr.fnmatch_lines(["*different cases or rules*"])


def test_merge_in_ci_is_red_when_all_shards_of_a_suite_are_missing(promoted, digline):
    other = (promoted.path / "test_support.py").read_text().replace("test_support", "test_other")
    promoted.write("test_other.py", other)
    promoted.promote("test_other.py")
    promoted.pytest("--digline-shard=1/1", "test_support.py")
    code, said = digline("merge", "--ci", ".digline")
    assert code == 2 and "suite other has a baseline, and did not run" in said
    assert digline("merge", ".digline")[0] == 0
