"""A draw: one try at a case, which has replies of its own."""

from __future__ import annotations

from typing import Literal, NamedTuple

DrawKind = Literal["sample", "confirmation", "reference", "blame", "coverage"]


class Draw(NamedTuple):
    """Names one try at a case. No draw is ever given the replies of another.

    :param number: Counts from 0 within its kind and label.
    :param label: Keeps apart the experiments of blame or coverage.
    """

    kind: DrawKind
    number: int = 0
    label: str = ""

    @classmethod
    def of_sample(cls, index: int, planned: int) -> Draw:
        """The draw of a run's sample. Those beyond the `planned` ones confirm."""
        if index < 0:
            return cls("reference")
        return cls("sample", index) if index < planned else cls("confirmation", index - planned)

    @property
    def promoted_index(self) -> int | None:
        """The index of its sample among a case's promoted ones, if it is one of those."""
        return {"sample": self.number, "reference": -1}.get(self.kind)
