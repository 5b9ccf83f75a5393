"""Warns of what a suite would pass over, and of digests and names that would not hold."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from digline.core.basics.words import listed
from digline.core.records.case import Case
from digline.suites.case_files.chats import is_chat
from digline.suites.case_files.columns import Vars
from digline.suites.check_rules import distinguishing_suffix, lookalikes
from digline.suites.suite import Suite, distinct_checks

_WORDS_OF_A_PROMPT = 5
#: A list or a tuple that begins with a text, another list, an object or a call.
_LIKE_A_LIST = re.compile(
    r"""\s*[\[(]\s*(?:['"\[{]|\w+\().*(?:['"\]})]|None|null|nan)\s*[\])]\s*""", re.S
)
_ELSEWHERE = "an absolute path, which differs on another machine"


def suite_warnings(suite: Suite) -> Iterator[str]:
    """The sentences quote names, and no id that may be a prompt."""
    checks = distinct_checks(suite.planned.values())
    rooted = (rule.name for rule, check in checks if _has_absolute_path(check.built_from.texts))
    if names := listed(dict.fromkeys(rooted)):
        yield f"check {names} is built from {_ELSEWHERE}: give it a relative one, or the content"
    shared = next(iter(suite.planned.values())).checks
    for group in lookalikes(check for _, check in shared):
        if len(set(map(distinguishing_suffix, group))) < len(group):
            yield f"only their order tells the checks {group[0].label} apart: give each a name"
    cases = [each.case for each in suite.planned.values()]
    if suite.target:
        yield from suite.target.idle_settings(cases)
    yield from _unread_columns(cases)
    yield from _unread_lists(suite)
    if ids := [c.id for c in cases if _holds_absolute_path(c)]:
        yield f"case {listed(ids)} holds {_ELSEWHERE}: make it relative to the suite's file"
    if any(map(_is_named_by_its_prompt, cases)):
        yield (
            "a case's id is its whole input, so editing that makes it another case, and ids "
            "reach agents: give it a short id"
        )


def promotion_warnings(suite: Suite) -> Iterator[str]:
    """The values inside checks that a baseline does not hold, so that they can change unseen."""
    names: dict[tuple[str, ...], dict[str, None]] = {}
    for rule, check in distinct_checks(suite.planned.values()):
        if left_out := check.built_from.left_out:
            names.setdefault(left_out, {})[rule.name] = None
    for left_out, checks in names.items():
        named = listed(checks)
        subject = f"check {named} leaves" if len(checks) == 1 else f"checks {named} leave"
        yield (
            f"{subject} out {listed(left_out, 20)}, so a change there goes "
            "unseen: digline.check(function, depends_on={...}) states what counts"
        )


def _unread_columns(cases: Sequence[Case]) -> Iterator[str]:
    """Columns of a flat row that are vars, though another tool meant more by them."""
    rows = [case for case in cases if isinstance(case.vars, Vars)]
    if any(row.most_turns and is_chat(row.vars.get("history")) for row in rows):
        yield (
            "the history column is a var, and is not in case.messages: map it with "
            'columns = { history = "history" }'
        )
    if any(row.vars.get("evaluators") for row in rows):
        yield "the evaluators in the file of cases are not run: write them as checks"


def _unread_lists(suite: Suite) -> Iterator[str]:
    """No retriever finds a whole list as one passage, so such a case would guard nothing."""
    ids = [
        id
        for id, planned in suite.planned.items()
        if len(planned.case.context) == 1
        and _LIKE_A_LIST.fullmatch(planned.case.context[0])
        and any(check.type == "recall_at_k" for _, check in planned.checks)
    ]
    if ids:
        yield (
            f"the context of case {listed(ids)} looks like a list, and is read as one passage: "
            'write a list of texts, or map a field of each item, as in "context.*.body"'
        )


def variant_warnings(parameters: Mapping[str, object], label: str) -> Iterator[str]:
    """`label` is what pytest made of a suite's `parameters`. It names the baseline."""
    parts = label.split("-")
    for name, value in parameters.items():
        numbered = [part for part in parts if re.fullmatch(rf"{re.escape(name)}\d+", part)]
        text = value if isinstance(value, str) else ""
        if numbered and text not in numbered:
            reason = f"the position of {name} in its list"
        elif not text or text.encode("unicode_escape").decode() not in label:
            continue
        elif _has_absolute_path(text):
            reason = _ELSEWHERE
        elif _is_prompt(text):
            reason = f"the whole text of {name}"
        else:
            continue
        yield f"the baseline's name rests on {reason}: set ids= where {name} is parametrized"


def _is_named_by_its_prompt(case: Case) -> bool:
    return _is_prompt(case.id) and any(type(v) is str and v == case.id for v in case.vars.values())


def _is_prompt(text: str) -> bool:
    return len(text.split()) >= _WORDS_OF_A_PROMPT or len(text) > 100


def _holds_absolute_path(case: Case) -> bool:
    held = (*case.vars.values(), case.expected, *case.metadata.values())
    return any(map(_has_absolute_path, held))


def _has_absolute_path(value: object) -> bool:
    if isinstance(value, str):
        if os.sep not in value and "/" not in value:
            return False
        # A route such as /orders/7 is told from a path by whether its first folder is there.
        parts = PurePath(value).parts if len(value) < 1000 and os.path.isabs(value) else ()
        return len(parts) > 2 and os.path.isdir(os.path.join(*parts[:2]))
    if isinstance(value, (dict, list, tuple)):
        return any(map(_has_absolute_path, value.values() if isinstance(value, dict) else value))
    return isinstance(value, PurePath) and value.is_absolute()
