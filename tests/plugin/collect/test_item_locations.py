"""The cases of a suite share a file, a line and hooks, which are those of a plain test there."""

TESTS = """
import digline, pytest
from digline.checks import Contains

@digline.suite([digline.Case("a"), digline.Case("b")], [Contains("ok")], name="{folder}")
def test_suite(case):
    return "ok"

@pytest.mark.parametrize("case", "ab")
def test_plain(case):
    pass
"""
CONFTEST = """
def pytest_collection_modifyitems(items):
    assert all(item.ihook and item.location for item in items)

def pytest_itemcollected(item):
    assert item.ihook

def pytest_runtest_setup(item):
    with open("seen.log", "a") as log:
        print("{folder}", *item.location, file=log)
"""


def test_each_case_has_its_own_place_and_only_its_folders_hooks(project):
    for folder in ("one", "two"):
        project.write(f"{folder}/test_{folder}.py", TESTS.format(folder=folder))
        project.write(f"{folder}/conftest.py", CONFTEST.format(folder=folder))
    assert project.spawn().ret == 0
    assert (project.path / "seen.log").read_text().splitlines() == [
        f"{folder} {folder}/test_{folder}.py {line} test_{name}[{case}]"
        for folder in ("one", "two")
        for name, line in (("suite", 4), ("plain", 8))
        for case in "ab"
    ]
