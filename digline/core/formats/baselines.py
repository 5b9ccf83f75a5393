"""A baseline of format 2 or 3: entries that each stand alone, in a file that git can merge.

Git merges two edits when an unchanged line lies between them. So nothing in the header depends on
the entries, and an entry is three lines, of which only the middle one ever changes: the case's
id, its record, and a blank. Entries are in no order that neighbouring ids would share, and the
cases that one promotion adds go in together, at a place that their ids choose.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from digline.core.basics import values
from digline.core.formats import codec
from digline.core.formats.codec import CONFLICT_MARKERS
from digline.core.records.documents import (
    FORMAT,
    Artifact,
    CaseResult,
    Header,
    Origin,
    Record,
    Rules,
    Run,
    Totals,
)
from digline.core.records.samples.references import reference_key


class BaselineHeader(Record, frozen=True, tag="baseline"):
    """What holds for a whole suite. `origin` and `totals` are of the run that last changed it."""

    format: int
    tenant: str
    suite: str
    environment: str
    rules: Rules
    origin: Origin
    source: str | None = None
    function: str | None = None
    variant: str | None = None
    artifacts: tuple[Artifact, ...] = ()
    answers: str | None = None
    key_check: str | None = None
    totals: Totals | None = None


class _End(Record, frozen=True, tag="end"):
    """The last line, without which the file was cut short."""


class Baseline(Run, frozen=True):
    """A baseline as it is stored, which the gate reads as a run.

    :param entries: As in the file and in its order. `cases` has them under the header's checks.
    :param conflicts: The cases that a merge left with two entries, and None if the header has two.
    """

    stored: BaselineHeader
    entries: dict[str, CaseResult]
    conflicts: frozenset[str | None] = frozenset()
    has_markers: bool = False


def origin_of(header: Header, promoted_at: str, *, partial: bool = False) -> Origin:
    checks = {rule.name: rule.digest for rule in header.rules.checks}
    return Origin(header.key, promoted_at, checks, header.commit, header.settings, partial)


def header_of(header: Header, origin: Origin) -> BaselineHeader:
    return BaselineHeader(
        format=FORMAT,
        tenant=header.tenant,
        suite=header.suite,
        environment=header.environment,
        rules=header.rules,
        origin=origin,
        source=header.source,
        function=header.function,
        variant=header.variant,
        artifacts=header.artifacts,
        answers=header.answers,
        key_check=header.key_check,
        totals=header.totals,
    )


def migrate_format1(old: Run) -> Baseline:
    """A baseline of format 1, whose every case came from one run, in today's format."""
    origin = origin_of(old.header, old.header.promoted_at or old.header.started_at)
    entries = {id: replace(case, origin=origin) for id, case in old.cases.items()}
    return assemble(header_of(old.header, origin), keep_file_order({}, entries))


def migrate_format2(old: Baseline) -> Baseline:
    """Only the number changes, so two branches that both migrate make the same edit."""
    return replace(
        old, stored=replace(old.stored, format=FORMAT), header=replace(old.header, format=FORMAT)
    )


def keep_file_order(
    old: Mapping[str, CaseResult], new: Mapping[str, CaseResult]
) -> dict[str, CaseResult]:
    """The `new` entries in the order of a file that held the `old` ones."""
    kept = [id for id in old if id in new]
    added = sorted(new.keys() - old.keys(), key=values.digest)
    at = int(values.digest(added), 16) % (len(kept) + 1)
    return {id: new[id] for id in (*kept[:at], *added, *kept[at:])}


def assemble(stored: BaselineHeader, entries: dict[str, CaseResult]) -> Baseline:
    """Add the header that a run would have. Its key is that of the latest whole promotion."""
    origins = {entry.origin.run: entry.origin for entry in entries.values() if entry.origin}
    every = [stored.origin, *origins.values()]
    latest = max((origin for origin in every if not origin.partial), key=_age, default=every[0])
    shares = Counter(
        entry.origin.run for entry in entries.values() if entry.origin and entry.verdicts
    )
    usual = origins[shares.most_common(1)[0][0]] if shares else latest
    checks = {rule.name: rule.digest for rule in stored.rules.checks}
    cases = {id: _under(checks, entries[id]) for id in sorted(entries)}
    key = latest.run
    header = Header(
        format=stored.format,
        key=key,
        tenant=stored.tenant,
        suite=stored.suite,
        environment=stored.environment,
        started_at=f"{key[:4]}-{key[4:6]}-{key[6:8]}T{key[9:11]}:{key[11:13]}:{key[13:15]}Z",
        config_hash=config_hash(stored.rules, cases.values()),
        size=len(cases),
        rules=stored.rules,
        source=stored.source,
        function=stored.function,
        variant=stored.variant,
        artifacts=stored.artifacts,
        commit=latest.commit,
        finished_at=latest.promoted_at,
        settings=usual.settings,
        totals=stored.totals if key == stored.origin.run else None,
        promoted_at=max(every, key=_age).promoted_at,
        answers=stored.answers,
        key_check=stored.key_check,
    )
    return Baseline(header, cases, stored, entries)


def origin_runs(baseline: Run) -> set[str]:
    """The keys of the runs that a baseline's entries, and their references, came from."""
    entries = baseline.cases.values()
    origins = (entry.origin.run for entry in entries if entry.origin)
    return {baseline.header.key, *origins, *filter(None, map(reference_key, entries))}


def config_hash(rules: Rules, cases: Iterable[CaseResult]) -> str:
    """A digest of what a suite declares, which is the same before and after its cases have run."""
    declared = [
        (case.id, case.digest, case.state if case.state == "suspended" else "pending", case.checks)
        for case in sorted(cases, key=attrgetter("id"))
    ]
    return values.digest([rules, declared])


def _age(origin: Origin) -> tuple[str, str]:
    return origin.promoted_at, origin.run


def _under(checks: Mapping[str, str], entry: CaseResult) -> CaseResult:
    """An entry from a branch that had other checks keeps the verdicts of those that are left."""
    if entry.origin is None or entry.origin.checks == checks:
        return entry
    then = entry.origin.checks
    by_digest = {then[each.check]: each for each in entry.verdicts if each.check in then}
    shared = [replace(by_digest[d], check=name) for name, d in checks.items() if d in by_digest]
    return replace(entry, verdicts=(*shared, *(v for v in entry.verdicts if v.check not in then)))


def dump(baseline: Baseline) -> Iterator[bytes]:
    yield codec.encode(baseline.stored) + b"\n"
    for id, entry in baseline.entries.items():
        yield codec.encode(id) + codec.encode(entry) + b"\n"
    yield codec.encode(_End())


def load(data: bytes, file: object) -> Run:
    """Read a baseline of either format. One of format 2 is read through conflict markers."""
    lines = data.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    if is_baseline_file(lines):
        return _load(lines, file)
    run = codec.load(lines, file)
    if not run.header.projection:
        if not run.header.promoted_at:
            raise codec.damage_refusal(file, 1, "it was never promoted")
        for case in run.cases.values():
            _check_approved(case, file, 1)
    return run


def load_header(lines: Iterable[bytes], file: object) -> Header | BaselineHeader:
    """The first record of a baseline of either format."""
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith(CONFLICT_MARKERS):
            first = line.removeprefix(b"\xef\xbb\xbf")
            header: Header | BaselineHeader = codec.decode_as(_decode_header, first, file, number)
            codec.check_format(header.format, file, number)
            return header
    raise codec.damage_refusal(file, 1, "it is empty")


def is_baseline_file(lines: Iterable[bytes]) -> bool:
    records = (line for line in lines if line.strip() and not line.startswith(CONFLICT_MARKERS))
    return b'"type":"baseline"' in next(records, b"").replace(b" ", b"")


def _load(lines: list[bytes], file: object) -> Baseline:
    headers: list[BaselineHeader] = []
    entries: dict[str, CaseResult] = {}
    origins: dict[str, Origin] = {}
    conflicts: set[str | None] = set()
    in_conflict = in_ancestor = has_markers = ended = False
    labelled_at = number = 0
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        if line.startswith(CONFLICT_MARKERS):
            in_conflict, in_ancestor = line[:1] != b">", line[:1] == b"|"
            has_markers = True
        elif in_ancestor or line.isspace():
            continue
        elif line.startswith(b'"'):
            if labelled_at and not has_markers:
                break
            labelled_at = number
        elif isinstance(record := codec.decode_as(_decode, line, file, number), BaselineHeader):
            codec.check_format(record.format, file, number)
            if headers and not in_conflict:
                raise codec.damage_refusal(file, number, "it has two headers")
            headers.append(record)
        elif isinstance(record, _End):
            ended = True
        else:
            labelled_at = 0
            entry = _entry(record, origins, file, number)
            other = entries.setdefault(entry.id, entry)
            if other is entry:
                continue
            if other != entry and in_conflict:
                conflicts.add(entry.id)
            elif other.origin and entry.origin and _age(other.origin) < _age(entry.origin):
                entries[entry.id] = entry  # two branches added it, and the later approval stands
    if labelled_at and not has_markers:
        raise codec.damage_refusal(file, labelled_at, "a case's id has no record under it")
    if not (headers and ended):
        raise codec.damage_refusal(file, number, "its header or its last line is missing")
    if not all(same_header(headers[0], other) for other in headers):
        conflicts.add(None)
    baseline = assemble(headers[0], entries)
    return replace(baseline, conflicts=frozenset(conflicts), has_markers=has_markers)


_decode = msgspec.json.Decoder(BaselineHeader | CaseResult | _End).decode
_decode_header = msgspec.json.Decoder(Header | BaselineHeader).decode


def _entry(case: CaseResult, origins: dict[str, Origin], file: object, number: int) -> CaseResult:
    """`case`, checked, and sharing its origin with the entries before it to save memory."""
    _check_approved(case, file, number)
    if case.origin is None:
        raise codec.damage_refusal(file, number, "a case does not say where it came from")
    codec.check_verdicts(case, list(case.origin.checks), file, number)
    known = origins.setdefault(case.origin.run, case.origin)
    return replace(case, origin=known) if known == case.origin else case


def _check_approved(case: CaseResult, file: object, number: int) -> None:
    if case.state not in ("judged", "suspended"):
        raise codec.damage_refusal(file, number, "it was never promoted")
    if case.errored:
        raise codec.damage_refusal(file, number, "it holds an errored verdict")


def same_header(one: BaselineHeader, other: BaselineHeader) -> bool:
    """Whether a person approves the same in both. The rest only says when that was."""
    return replace(one, origin=other.origin, totals=other.totals, suite=other.suite) == other
