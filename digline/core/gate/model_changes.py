"""Whether another model answered than the approved one, by what the provider says it resolved."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from digline.core.basics.words import listed
from digline.core.records.documents import CaseResult, Header, Run
from digline.core.records.settings.hidden_models import hide_models, is_hidden
from digline.core.records.settings.varying import VARIES, model_varies


class OtherModel(Struct, frozen=True):
    """The models that answered `now`, in place of the `approved` ones."""

    approved: tuple[str, ...]
    now: tuple[str, ...]

    @property
    def phrase(self) -> str:
        return f"another model answered: {listed(self.approved, 3)} → {listed(self.now, 3)}"


def models_of(header: Header, case: CaseResult) -> tuple[str, ...]:
    """The models that answered a case. An older baseline names only those of its whole run."""
    settings = case.origin.settings if case.origin else header.settings
    if case.per_call or not header.promoted_at:
        models = case.per_call.models if case.per_call else ()
        return hide_models(models) if model_varies(settings) else models
    named = settings and settings.get("resolved_model")
    is_known = named and named != VARIES and case.verdicts and not case.band
    return tuple(str(named).split(", ")) if is_known else ()


def other_model(
    cases: Iterable[CaseResult], baseline: Run, approved: Iterable[CaseResult]
) -> OtherModel | None:
    """None unless a model answered one of `cases` that answered none of the `approved` ones.

    Where either side names no model, nothing is known.
    """
    now = {model for case in cases if case.per_call for model in case.per_call.models}
    then = {model for case in approved for model in models_of(baseline.header, case)} if now else ()
    if any(map(is_hidden, then)):
        now, then = set(hide_models(now)), set(hide_models(then))
    if not then or now.issubset(then):
        return None
    return OtherModel(tuple(sorted(then)), tuple(sorted(now.difference(then))))
