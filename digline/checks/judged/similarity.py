"""A check on how close in meaning an answer is to the expected one."""

from __future__ import annotations

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from digline.checks.base import Check, Scored
from digline.checks.builtin.text import accepted_texts
from digline.checks.identity.digest import identity
from digline.checks.normalize import normalize_text
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.response import Response, Score, Settings
from digline.llm.providers.builtin import as_provider
from digline.llm.providers.embeddings import OpenAIEmbeddings
from digline.llm.providers.openai import OpenAI
from digline.llm.providers.provider import Provider
from digline.transport.costs import CallCosts
from digline.transport.faults import Unusable
from digline.transport.routines import Routine, run_routine


@dataclass(frozen=True)
class Similarity(Check):
    """The cosine of the answer and the case's `expected`, or the nearest of them if it is a list.

    :param embedder: "openai/MODEL", an `OpenAI` provider, or a function, sync or async, that
        takes a text and returns its vector.
    """

    type = "similarity"
    kinds = ("text",)

    embedder: Any = field(compare=False)
    threshold: float = field(kw_only=True)

    def validate(self) -> None:
        _ = self._model

    @cached_property
    def _model(self) -> OpenAIEmbeddings | None:
        given, what = self.embedder, self.about("embedder")
        given = as_provider(given, what) if isinstance(given, str) else given
        if isinstance(given, OpenAI):
            return OpenAIEmbeddings.like(given)
        if isinstance(given, Provider | type) or not callable(given):
            raise UsageError(f'{what} must be "openai/MODEL", an OpenAI or a function', key=what)
        return None

    def definition(self) -> object:
        return [super().definition(), identity(self._model or self.embedder)]

    def preflight(self) -> None:
        if self._model:
            self._model.preflight()

    def lacks(self, case: Case) -> str | None:
        return None if accepted_texts(case) else "expected text"

    @property
    def judge_calls(self) -> int:
        return 1

    @property
    def judge_settings(self) -> Settings | None:
        return self._model.settings if self._model else None

    @property
    def priced(self) -> bool:
        return self._model is None or self._model.priced

    def score(self, response: Response, case: Case) -> Scored | Awaitable[Scored]:
        if not response.output.strip():  # which the endpoints refuse
            return Score(0, "the answer is empty")
        texts = [normalize_text(text) for text in (response.output, *accepted_texts(case))]
        return run_routine(self._routine(texts))

    def _routine(self, texts: list[str]) -> Routine[Score]:
        costs = CallCosts()
        vectors = []
        if self._model:
            costs.add(reply := self._model.embed(texts))
            vectors = reply.output
        else:
            for text in texts:
                vectors.append((yield self.embedder(text)))
        if (cosine := _nearest(vectors, len(texts))) is None:
            sentence = "the embedder must give each text one vector of finite numbers, not all zero"
            raise costs.on_refusal(Unusable(sentence))
        return costs.on(Score(min(max(cosine, 0), 1), f"the cosine to expected is {cosine:.3f}"))


def _nearest(vectors: Sequence[Any], count: int) -> float | None:
    """The highest cosine of the first vector with another, and None unless all are sound."""
    import numpy

    try:
        matrix = numpy.array(vectors, dtype=float)
    except (TypeError, ValueError):
        return None
    if matrix.ndim != 2 or len(matrix) != count:
        return None
    lengths = numpy.linalg.norm(matrix, axis=1)
    if not (numpy.isfinite(lengths).all() and lengths.all()):
        return None
    return float(max(matrix[1:] @ matrix[0] / (lengths[1:] * lengths[0])))
