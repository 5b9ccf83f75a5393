"""What cannot be compared between runs, and why."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from digline.core.basics.words import counted, listed
from digline.core.records.documents import Run
from digline.core.records.samples.references import reference_key


class Gaps(NamedTuple):
    """Why verdicts of some runs have no counterpart. Each field has names of cases or checks.

    :param erred: For each run, the cases in which a sample or a check ended in an error.
    :param lacking: For each run, the cases that it did not judge, and another run did.
    :param changed_checks: Those that some runs have in another version, or not at all.
    :param other_references: The cases that the runs judged against different reference answers.
    """

    erred: tuple[frozenset[str], ...]
    lacking: tuple[frozenset[str], ...]
    edited_cases: frozenset[str]
    changed_checks: tuple[str, ...]
    other_references: frozenset[str]

    @property
    def in_shared_cases(self) -> bool:
        """Whether something that all the runs attempted could not be compared."""
        return any((*self.erred, self.edited_cases, self.changed_checks, self.other_references))

    def sentences(self, names: Sequence[str]) -> Iterator[str]:
        """`names` are what the runs are called."""
        for name, erred, lacking in zip(names, self.erred, self.lacking, strict=True):
            if erred:
                yield f"{name} erred on {_cases(erred)}"
            if lacking:
                yield f"{name} did not judge {_cases(lacking)}"
        if self.changed_checks:
            checks = listed(self.changed_checks)
            yield f"not compared, as the runs do not have it in one version: check {checks}"
        if self.edited_cases:
            yield f"not compared, as edited between the runs: {_cases(self.edited_cases)}"
        if self.other_references:
            cases = _cases(self.other_references)
            yield f"not compared where each run had another reference: {cases}"


def _cases(ids: frozenset[str]) -> str:
    return f"{counted(len(ids), 'case')}: {listed(sorted(ids), 3)}"


def gaps_between(runs: Sequence[Run]) -> Gaps:
    judged = [{id: case for id, case in run.cases.items() if case.verdicts} for run in runs]
    every = frozenset().union(*judged)
    shared = every.intersection(*judged)
    edited = frozenset(
        id for each in judged[1:] for id in shared if each[id].digest != judged[0][id].digest
    )
    own = [id for id in shared - edited if any(each[id].checks for each in judged)]
    versions = [
        {("", rule.digest): rule.name for rule in run.header.rules.checks}
        | {(id, rule.digest): rule.name for id in own for rule in run.cases[id].checks}
        for run in runs
    ]
    common = set(versions[0]).intersection(*versions)
    changed = {name for each in versions for version, name in each.items() if version not in common}
    return Gaps(
        erred=tuple(map(erred_cases, runs)),
        lacking=tuple(every.difference(each) for each in judged),
        edited_cases=edited,
        changed_checks=tuple(sorted(changed)),
        other_references=frozenset(
            id for id in shared - edited if len({reference_key(e[id]) for e in judged} - {None}) > 1
        ),
    )


def erred_cases(run: Run) -> frozenset[str]:
    """Errors that `min_agreement` forgives count too: the score leaves them out."""
    return frozenset(
        id
        for id, case in run.cases.items()
        for verdict in case.verdicts
        if verdict.errors or verdict.score is None
    )
