"""A promotion happens whole or not at all, and what is sure to block it costs no call."""

import errno
import itertools
import os
from pathlib import Path

import pytest


def committed(project):
    files = (project.path / ".digline").glob("*/[ab]*/**/*")
    return {file: file.read_bytes() for file in files if file.is_file()}


@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "disk full"), KeyboardInterrupt()])
def test_a_promotion_that_stops_at_any_write_leaves_all_as_it_was(project, monkeypatch, trouble):
    project.suite(ids=("a", "b"), settings="answers='repository'")
    project.promote()
    before = committed(project)
    project.answers(a="Northwind quality=0.8", b="Northwind quality=0.8")
    project.pytest()
    for stop in itertools.count():
        writes = itertools.count()

        def fsync(descriptor, stop=stop, writes=writes):
            if next(writes) == stop:
                raise trouble

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            flags = ("--digline-promote", "--digline-run=latest")
            result = project.pytester.runpytest_inprocess(*flags, no_reraise_ctrlc=True)
        if result.ret == 0:
            break
        assert committed(project) == before
    assert stop == 4  # two packs, the index and the baseline
    assert (
        len(committed(project)) == len(before) and not committed(project).items() & before.items()
    )


def test_a_baseline_that_cannot_be_replaced_takes_the_new_files_back(project, monkeypatch):
    project.suite(settings="answers='repository'")
    project.promote()
    before, replace = committed(project), Path.replace
    project.answers(refund="no")

    def refuse(draft, path):
        if path.parent.name == "baselines":
            raise OSError(errno.EIO, "broken disk")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", refuse)
    assert project.pytest("--digline-promote").ret == 1
    assert committed(project) == before


SKIP = """
import pytest
def pytest_collection_modifyitems(items):
    items[-1].add_marker(pytest.mark.skipif(True, reason="needs the VPN"))
"""
RECALL = {
    "cases": "[Case(id, label='negative') for id in 'ab']",
    "settings": "aggregates=[Recall('contains', threshold=0.9)]",
}


@pytest.mark.parametrize(
    ("suite", "file", "said"),
    [
        ({}, "conftest.py", "a mark skips password"),
        (RECALL, "other", "recall has an empty denominator"),
        ({}, ".digline/default/baselines", "cannot write"),
        ({"settings": "answers='repository'"}, ".digline/default/answers", "cannot write"),
        ({"settings": "answers='file://${HERE}/bucket'"}, "bucket", "cannot be reached"),
    ],
)
def test_what_is_sure_to_block_a_promotion_is_refused_first(
    project, monkeypatch, suite, file, said
):
    monkeypatch.setenv("HERE", project.path.as_posix())
    project.suite(**suite)
    project.write(file, SKIP)
    result = project.pytest("--digline-promote")
    assert result.ret == 4 and said in result.stderr.str()
    assert project.calls() == []
