"""What an import says when it is done. It quotes no case data."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from digline.core.basics.words import counted
from digline.importing.conventions import GENAI, OPENINFERENCE
from digline.importing.importer import ImportOptions, ImportResult
from digline.importing.traces import CHAT, CUT, NO_CALL

#: For each reason why a trace makes no case, its words and what to do about it.
_REASONS = {
    GENAI: (
        "with no content",
        "to capture it, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only and "
        "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental; if it goes to log records, "
        "import their file too",
    ),
    OPENINFERENCE: (
        "with no content",
        "to capture it, unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_INPUT_MESSAGES and "
        "OPENINFERENCE_HIDE_INPUT_TEXT",
    ),
    CUT: (
        "whose messages are cut off",
        "raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT",
    ),
    CHAT: ("with no user message", None),
    NO_CALL: ("with no model call", None),
}


def summary_lines(result: ImportResult, into: Path, options: ImportOptions) -> Iterator[str]:
    counts = [f"added {counted(result.added, 'case')}"]
    if result.already_there:
        counts.append(f"{result.already_there:,} already there")
    if result.not_sampled:
        counts.append(f"{result.not_sampled:,} not in the sample")
    yield f"{into}: {', '.join(counts)}"
    for reason, (words, advice) in _REASONS.items():
        if count := result.unusable[reason]:
            place = result.first_places[reason]
            yield f"  skipped {counted(count, 'trace')} {words}" + (
                f", as in {place}" if place else ""
            )
            if advice:
                yield f"    {advice}"
    if options.var is not None and result.with_history:
        cases = counted(result.with_history, "case")
        yield f"  history in {cases}: have the target send case.history"
    if result.added:
        yield f"  {_personal_data(result, options)}: read the cases before you commit them"


def _personal_data(result: ImportResult, options: ImportOptions) -> str:
    if options.keep_pii:
        return "personal data was kept"
    kinds = ", ".join(f"{kind} ({count:,})" for kind, count in sorted(result.replaced.items()))
    replaced = f"replaced by stand-ins: {kinds}" if kinds else "no personal data was replaced"
    return f"{replaced}\n  names and street addresses are not found"
