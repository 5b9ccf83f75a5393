import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from digline.cli import execute
from digline.core.lifecycle.projection import TOKEN
from digline.store.case_data import name_table
from digline.store.case_data.name_table import NameTable
from digline.store.suite_store import Store

MINTER = """
import json, pathlib, random, sys
from digline.store.case_data.name_table import NameTable
from digline.store.suite_store import Store

table = NameTable(Store(pathlib.Path(sys.argv[1])).suite("default", "support"))
wanted = [(kind, f"name {n}") for kind in ("case id", "group") for n in range(40)]
random.shuffle(wanted)
print("ready", flush=True)
sys.stdin.read()
got = {}
for start in range(0, len(wanted), 10):
    with table.minting() as names:
        got.update({f"{k}: {text}": names.token(k, text) for k, text in wanted[start : start + 10]})
print(json.dumps({**got, "table": names.table}))
"""


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return NameTable(Store(tmp_path / ".digline").suite("default", "support"))


def mint(table, text="refund", kind="case id"):
    with table.minting() as names:
        return names.token(kind, text)


def test_eight_processes_minting_at_once_give_one_token_per_kind_and_text(table):
    command = [sys.executable, "-c", MINTER, str(table.suite_store.store.root)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    minters = [subprocess.Popen(command, **pipes) for _ in range(8)]
    assert [each.stdout.readline() for each in minters] == ["ready\n"] * 8
    with ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(lambda each: json.loads(each.communicate("")[0]), minters)
    assert all(other == first for other in others)
    assert len(set(first.values())) == 81 and all(map(TOKEN.fullmatch, first.values()))


def test_threads_minting_at_once_agree(table):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(mint, [table] * 16))) == 1


def test_a_token_does_not_follow_from_its_text(table):
    store = table.suite_store.store
    others = [NameTable(store.suite("acme", "support")), NameTable(store.suite("default", "other"))]
    assert len({mint(each) for each in (table, *others)}) == 3


def test_the_table_is_the_owner_s_and_git_ignores_it(table, tmp_path):
    mint(table)
    assert table.path.parent.stat().st_mode & 0o077 == 0
    subprocess.run(["git", "init", "-q"], check=True)
    added = subprocess.run(["git", "add", "-n", "."], capture_output=True, text=True).stdout
    assert added == "add '.digline/.gitignore'\n"


@pytest.mark.parametrize("token", ["-h" + "a" * 19 + "A", "--" + "a" * 19 + "A", "a" * 21 + "A"])
def test_any_token_resolves_until_it_is_erased(table, monkeypatch, capsys, token):
    mint(table, "parcel")
    fresh = "b" * 21 + "A"
    draws = iter([token, token, fresh])
    monkeypatch.setattr(name_table, "_draw", lambda: next(draws))
    assert mint(table, "order of Rossi") == token
    assert execute(["names", "resolve", token]) == 0
    assert capsys.readouterr().out == "order of Rossi\n"

    assert execute(["names", "erase", token]) == 0
    assert b"Rossi" not in b"".join(path.read_bytes() for path in table.path.parent.iterdir())
    assert execute(["names", "resolve", token]) == execute(["names", "erase", token]) == 64
    assert "resolves to nothing" in capsys.readouterr().err
    assert mint(table, "order of Rossi") == fresh


def test_a_damaged_table_is_refused_and_left_alone(table, capsys):
    token = mint(table)
    table.path.write_bytes(b"not a database" * 100)
    assert execute(["names", "resolve", token]) == 64
    assert f"cannot use the name table {table.path}" in capsys.readouterr().err
    assert table.path.read_bytes() == b"not a database" * 100
