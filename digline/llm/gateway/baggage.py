"""digline's member of a W3C `baggage` header, which names the sample that a request is for."""

from __future__ import annotations

_KEY = "digline"


def add_ticket(baggage: str, ticket_id: str) -> str:
    """Ours comes first, since a library may cut a long header short."""
    return ",".join(filter(None, (f"{_KEY}={ticket_id}", split_ticket(baggage)[1])))


def split_ticket(baggage: str) -> tuple[str | None, str]:
    """The ticket's id, if any, and the header's other members.

    Several ids, as on a request that serves several samples, give one that no ticket has.
    """
    ids, others = set(), []
    for member in filter(None, map(str.strip, baggage.split(","))):
        key, _, value = member.partition(";")[0].partition("=")
        if key.strip() == _KEY:
            ids.add(value.strip())
        else:
            others.append(member)
    return ",".join(sorted(ids)) or None, ",".join(others)
