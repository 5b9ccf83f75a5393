"""An index: the file that says which samples of each case were last promoted.

No line of a baseline names them, so promoting a change that moved no score changes none. A
promotion replaces all the indexes that it finds with one, named by its content. So two branches
never edit the same file, and after their merge a case has the versions of both.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from digline.core.formats.compression import compress, decompress
from digline.core.records.documents import FORMAT, Artifact, CaseResult, Document, Run

AnyRun = TypeVar("AnyRun", bound=Run)


class Version(Document, frozen=True, order=True):
    """The samples that one promotion approved for a case.

    :param run: The key of the run that has them.
    :param entry: That of the run from which the case's entry came, after this promotion.
    :param pack: The name of the pack in which they are shared, if they are.
    """

    run: str
    entry: str
    pack: str = ""


class Index(Document, frozen=True):
    """What the promotion of `run` left: each case's versions, and the approved `artifacts`."""

    run: str
    format: int
    cases: dict[str, tuple[Version, ...]]
    artifacts: tuple[Artifact, ...] = ()


_decode = msgspec.json.Decoder(Index).decode


def dump_index(
    run: str, versions: Mapping[str, Sequence[Version]], artifacts: tuple[Artifact, ...]
) -> bytes:
    cases = {id: tuple(sorted(versions[id])) for id in sorted(versions)}
    return compress(Index(run, FORMAT, cases, artifacts), for_git=True)


def load_index(data: bytes, file: object) -> Index:
    index: Index = decompress(data, _decode, file)
    return index


def with_artifacts(run: AnyRun, artifacts: Iterable[Artifact]) -> AnyRun:
    """`run` with the digests that these have. That of a pinned file is a rule, and stays."""
    free = {each.path: each for each in artifacts if not each.pinned}
    own = tuple(each if each.pinned else free.get(each.path, each) for each in run.header.artifacts)
    return replace(run, header=replace(run.header, artifacts=own))


def join_indexes(indexes: Iterable[Index]) -> dict[str, list[Version]]:
    joined: dict[str, list[Version]] = {}
    for index in indexes:
        for id, versions in index.cases.items():
            if known := joined.get(id):
                known += [version for version in versions if version not in known]
            else:
                joined[id] = list(versions)
    return joined


def in_order(versions: Iterable[Version], entry: CaseResult) -> list[Version]:
    """Those that were promoted with this very entry first, and among equals the latest."""
    origin = entry.origin.run if entry.origin else None
    return sorted(versions, key=lambda each: (each.entry == origin, each), reverse=True)
