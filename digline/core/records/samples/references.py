"""How a run stores a case's reference: the approved answer that others are judged against.

It is one more sample, before the planned ones. When a promotion renews it, the planned samples
are judged again. Those grades are stored apart, so that the run still shows why it was red.
"""

from __future__ import annotations

from collections.abc import Mapping

from digline.core.records.documents import CaseResult, Sample
from digline.core.records.samples.sample_parts import join_parts

#: The index of the reference among a case's samples.
REFERENCE = -1


def regrading_index(index: int) -> int:
    """The index under which a planned sample's grades against a new reference are stored."""
    return REFERENCE - 1 - index


def as_promoted(samples: Mapping[int, Sample]) -> list[Sample]:
    """The reference and the planned samples, with their grades against that reference."""
    return [
        join_parts(sample, regraded)
        if index >= 0 and (regraded := samples.get(regrading_index(index)))
        else sample
        for index, sample in sorted(samples.items())
        if index >= REFERENCE and not sample.confirming
    ]


def reference_key(case: CaseResult) -> str | None:
    """The key of the run that drew the reference which a case's verdicts were judged against."""
    return next((verdict.reference for verdict in case.verdicts if verdict.reference), None)
