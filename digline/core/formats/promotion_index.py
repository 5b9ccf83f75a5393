"""An index: the file that says which samples of each case were last promoted.

No line of a baseline names them, so promoting a change that moved no score changes none. A
promotion replaces all the indexes that it finds with one, named by its content. So two branches
never edit the same file, and after their merge a case has the versions of both.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from digline.core.formats.compression import compress, decompress
from digline.core.records.documents import FORMAT, CaseResult, Document


class Version(Document, frozen=True, order=True):
    """The samples that one promotion approved for a case.

    :param run: The key of the run that has them.
    :param entry: That of the run from which the case's entry came, after this promotion.
    :param pack: The name of the pack in which they are shared, if they are.
    """

    run: str
    entry: str
    pack: str = ""


class _Index(Document, frozen=True):
    latest: str
    format: int
    cases: dict[str, tuple[Version, ...]]


Versions = Mapping[str, Sequence[Version]]

_decode = msgspec.json.Decoder(_Index).decode


def dump_index(versions: Versions) -> bytes:
    cases = {id: tuple(sorted(versions[id])) for id in sorted(versions)}
    latest = max((version.run for each in cases.values() for version in each), default="")
    return compress(_Index(latest, FORMAT, cases), for_git=True)


def load_index(data: bytes, file: object) -> Versions:
    index: _Index = decompress(data, _decode, file)
    return index.cases


def join_indexes(indexes: Iterable[Versions]) -> dict[str, list[Version]]:
    joined: dict[str, list[Version]] = {}
    for index in indexes:
        for id, versions in index.items():
            known = joined.setdefault(id, [])
            known += [version for version in versions if version not in known]
    return joined


def in_order(versions: Iterable[Version], entry: CaseResult) -> list[Version]:
    """Those that were promoted with this very entry first, and among equals the latest."""
    origin = entry.origin.run if entry.origin else None
    return sorted(versions, key=lambda each: (each.entry == origin, each), reverse=True)
