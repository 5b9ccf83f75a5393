"""A case's samples are found in a run's file without decoding those of the others."""

import pytest

from digline import RefusedError, Response
from digline.core.records.documents import Sample
from digline.store.run_files.run_file import RunFile, RunWriter

IDS = ["a", "ab", 'a","index":0', "a\\", "é😀", 'the "response": x']


def written(tmp_path, length=10):
    (path := tmp_path / "run.jsonl").touch()
    writer = RunWriter(path)
    for id in IDS:
        writer.append(Sample(id, 0, Response(id * length)))
    writer.close()
    return path


@pytest.mark.parametrize("length", [1, 70_000])
def test_each_id_finds_its_own_samples(tmp_path, length):
    file = RunFile(written(tmp_path, length))
    assert [file.samples(id)[0].response.output for id in IDS] == [id * length for id in IDS]
    assert file.count_answers() == dict.fromkeys(IDS, 1)
    assert file.samples("b") == {}


def test_a_torn_last_line_is_no_sample(tmp_path):
    path = written(tmp_path)
    path.write_bytes(path.read_bytes()[:-1])
    assert [bool(RunFile(path).samples(id)) for id in IDS] == [True] * 5 + [False]


def test_a_damaged_sample_is_refused_with_its_line(tmp_path):
    path = written(tmp_path)
    path.write_bytes(path.read_bytes().replace(b'"abab', b"abab"))
    with pytest.raises(RefusedError, match="line 2"):
        RunFile(path).samples("ab")
