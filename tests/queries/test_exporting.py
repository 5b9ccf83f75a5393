"""Exported projections: comparing them, and all that is refused."""

import json
import shutil

import pytest

import digline
from digline.cli import execute
from digline.core.formats import codec
from digline.core.gate.suite import compare
from digline.core.lifecycle.projection import dump_projection, load_projection
from digline.core.lifecycle.promotion.blockers import promotion_blockers


@pytest.fixture
def exported(project):
    """A project with a baseline and a worse run, and the bytes of their two projections."""
    project.suite()
    project.promote()
    project.answers(refund="Sorry")
    project.pytest()
    return digline.project(), digline.project_served()


def load(data):
    return load_projection(data.splitlines(), "file.jsonl")


def test_two_exports_are_compared_with_no_store(exported, project, capsys):
    for name, options in (("reference", []), ("run", ["--run", "latest"])):
        assert execute(["export", *options]) == 0
        text = capsys.readouterr().out
        assert text.encode() in exported
        # As an editor or git on Windows may save it.
        (project.path / name).write_text(text, "utf-8-sig", newline="\r\n")
    shutil.rmtree(project.path / ".digline")
    assert execute(["compare", "run", "--against", "reference"]) == 1
    assert "1 worse, 2 unchanged" in capsys.readouterr().out


def test_each_export_says_what_it_is_and_has_its_rows_in_the_order_of_tokens(exported, project):
    reference, served = map(load, exported)
    assert (reference.header.projection.way, served.header.projection.way) == (
        "reference",
        "served",
    )
    assert reference.header.projection.table == served.header.projection.table
    assert list(reference.cases) == list(served.cases) == sorted(served.cases)
    assert [case.answers for case in served.cases.values()] == [1, 1, 1]
    assert b"answers" not in exported[0]
    assert digline.project("support", reference.header.key, folder=project.path) == exported[0]


def test_a_projection_is_neither_stored_nor_promoted(exported, project):
    suite_store, (reference, served) = project.suite_store(), map(load, exported)
    with pytest.raises(digline.RefusedError, match="a store holds none"):
        suite_store.add_run(served.header, [])
    assert "projection" in [blocker.kind for blocker in promotion_blockers(served)]
    approved = suite_store.baseline().digest
    suite_store.run_file(served.header.key).path.write_bytes(exported[1])
    assert project.pytest("--digline-promote", f"--digline-run={served.header.key}").ret != 0
    assert suite_store.baseline().digest == approved
    suite_store.baseline_path.write_bytes(dump_projection(reference))
    result = project.pytest()
    assert result.ret != 0 and "is a projection" in result.stdout.str() + result.stderr.str()


def test_two_tables_or_clear_and_projected_are_not_compared(exported, project):
    reference, in_clear = load(exported[0]), project.suite_store().run("latest")
    for pair in ((in_clear, reference), (reference, in_clear)):
        with pytest.raises(digline.RefusedError, match="project both"):
            compare(*pair)
    with pytest.raises(digline.RefusedError, match="is not a projection"):
        load(project.suite_store().baseline_path.read_bytes())
    shutil.rmtree(project.path / ".digline" / "default" / "names")
    with pytest.raises(digline.RefusedError, match="two name tables"):
        compare(load(digline.project_served()), reference)


def test_a_tampered_or_mislabelled_projection_is_refused(exported):
    def edited(data, line, changes):
        records = [json.loads(each) for each in data.splitlines()]
        records[line].update(changes)
        return "\n".join(map(json.dumps, records)).encode()

    reference, served = exported
    header, case = map(json.loads, served.splitlines()[:2])
    mark = header["projection"]
    # Each of these is sealed again, so that it is the check of its form which refuses it.
    for data, line, changes, why in (
        (served, 1, {"id": "refund"}, "case id is not a token"),
        (served, 1, {"group": "x" * 22}, "group is not a token"),
        (served, 1, {"group": case["id"]}, "one token is both"),
        (served, 1, {"digest": "0123456789abcdef"}, "holds something"),
        (served, 1, {"reason": "a customer's words"}, "holds something"),
        (served, 1, {"label": "positive"}, "holds something"),
        (served, 0, {"source": "test_support.py"}, "holds something"),
        (served, 0, {"suite": "support[small]"}, "variant is not a token"),
        (served, 0, {"key": "refund"}, "run key has the wrong form"),
        (served, 0, {"config_hash": "refund"}, "config_hash has the wrong form"),
        (served, 0, {"commit": "refund"}, "commit has the wrong form"),
        (served, 0, {"started_at": "refund"}, "timestamp has the wrong form"),
        (served, 0, {"projection": {**mark, "table": "ours"}}, "id has the wrong form"),
        (served, 0, {"projection": {**mark, "way": "reference"}}, "calls itself a reference"),
        (reference, 1, {"answers": 1}, "calls itself a reference"),
    ):
        resealed = dump_projection(codec.load(edited(data, line, changes).splitlines(), "file"))
        with pytest.raises(digline.RefusedError, match=why):
            load(resealed)
    for data, why in (
        (served.replace(b'"fail","score":0.0', b'"pass","score":1.0'), "edited after"),
        (reference.replace(b'"reference"', b'"served"'), "edited after"),
        (b"".join(served.splitlines(keepends=True)[:-1]), "damaged"),
        (edited(served, 1, {"answer": "Sorry"}), "damaged"),
    ):
        with pytest.raises(digline.RefusedError, match=why):
            load(data)
