"""Dividing a suite's cases among shards, and joining the shards' runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from digline.core.basics import values
from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import listed
from digline.core.records.documents import Header, Run

#: What all shards of a run have in common, and what a refusal calls it.
_ALIKE = {
    "config_hash": "cases or rules",
    "artifacts": "artifacts",
    "environment": "environments",
    "samples": "numbers of samples",
    "rejudged_from": "sources of answers",
    "recorded": "settings of record_responses",
}


def shard_of(case_id: str, total: int) -> int:
    """From 1 to `total`. It depends on the id alone, so other cases never move a case."""
    return int(values.digest(case_id), 16) % total + 1


def join(shards: Sequence[Run], key: str) -> Run:
    """One run with every case. Gaps, overlaps and differing configurations are refused."""
    headers = [shard.header for shard in shards]
    first = headers[0]
    _check_alike(headers)
    total = _check_cover(headers)
    if any(shard.cases.keys() != shards[0].cases.keys() for shard in shards):
        raise RefusedError(f"the shards of {first.suite} list different cases, so one is damaged")
    by_index = {shard.header.shard: shard for shard in shards}
    cases = {id: by_index[shard_of(id, total), total].cases[id] for id in shards[0].cases}
    if gaps := [id for id, case in cases.items() if case.state in ("pending", "deselected")]:
        shares = sorted({f"{shard_of(id, total)}/{total}" for id in gaps})
        raise RefusedError(
            f"the shards of {first.suite} leave a gap, as {listed(shares)} did not run "
            f"{listed(gaps)}: run it whole, or finish an interrupted one with "
            f"`pytest --digline-shard={shares[0]} --digline-resume`"
        )
    header = replace(
        first,
        key=key,
        shard=None,
        started_at=min(header.started_at for header in headers),
        commit=next((header.commit for header in headers if header.commit), None),
        stopped=next((header.stopped for header in headers if header.stopped), None),
        finished_at=None,
        summary=None,
    )
    return Run(header, cases)


def _check_alike(headers: Sequence[Header]) -> None:
    first = headers[0]
    for header in headers:
        if (header.tenant, header.suite) != (first.tenant, first.suite):
            raise RefusedError("only the shards of one suite of one tenant can be joined")
        differ = [
            what for key, what in _ALIKE.items() if getattr(header, key) != getattr(first, key)
        ]
        if differ:
            raise RefusedError(
                f"runs {first.key} and {header.key} of {first.suite} have different "
                f"{listed(differ)}: run all shards from the same checkout, with the same flags"
            )
    if len({(header.commit, header.changes) for header in headers if header.commit}) > 1:
        raise RefusedError(
            f"the shards of {first.suite} come from different git commits or uncommitted changes"
        )


def check_same_code(suite: str, loaded: Sequence[Mapping[str, str]]) -> None:
    """`loaded` has each shard's digests of the project's files, by path."""
    versions = Counter(path for path, _ in {pair for each in loaded for pair in each.items()})
    if differ := sorted(path for path, count in versions.items() if count > 1):
        raise RefusedError(
            f"the shards of {suite} ran different code ({listed(differ)}): run them all again"
        )


def _check_cover(headers: Sequence[Header]) -> int:
    suite = headers[0].suite
    if whole := [header.key for header in headers if header.shard is None]:
        raise RefusedError(f"run {listed(whole)} of {suite} is not a shard")
    seen = Counter(header.shard for header in headers if header.shard)
    if len(totals := {total for _, total in seen}) > 1:
        ways = listed(map(str, sorted(totals)))
        raise RefusedError(
            f"the shards of {suite} overlap: they divide it in different ways ({ways})"
        )
    [total] = totals
    if twice := [f"{index}/{total}" for (index, _), times in seen.items() if times > 1]:
        raise RefusedError(
            f"the shards of {suite} overlap: {listed(twice)} is there more than once"
        )
    if missing := [f"{n}/{total}" for n in range(1, total + 1) if (n, total) not in seen]:
        raise RefusedError(f"the shards of {suite} leave a gap: {listed(missing)} is missing")
    return total
