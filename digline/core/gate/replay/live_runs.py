"""Finds a live run whose answers did not come from the model, and so say nothing about it."""

from __future__ import annotations

from digline.core.basics.words import counted, listed
from digline.core.records.documents import CaseResult, Run


def asked_nobody(run: Run, baseline: Run) -> str | None:
    """A sentence, if no case of a live `run` asked a model and the approved answers did."""
    if not run.header.live or run.header.rejudged_from:
        return None
    answered = [case for case in run.in_state("judged") if case.per_call]
    if any(case.per_call and case.per_call.asked for case in answered):
        return None
    silent = [case.id for case in answered if _used_to_ask(baseline.cases.get(case.id), case)]
    if not silent:
        return None
    return (
        f"this live run made no model call, though the approved answers of "
        f"{counted(len(silent), 'case')} did ({listed(silent)}): turn off the application's cache, "
        "or leave out --digline-live if it no longer uses a model"
    )


def _used_to_ask(old: CaseResult | None, new: CaseResult) -> bool:
    """An entry of format 2 shows its calls only by the models that answered them."""
    if not (old and old.per_call and new.per_call):
        return False
    return old.per_call.asked or bool(old.per_call.models and not new.per_call.models)
