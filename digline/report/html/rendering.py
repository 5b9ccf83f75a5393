"""Fills the templates. Every value is escaped, and a page loads nothing from anywhere."""

from __future__ import annotations

import base64
import hashlib
import secrets
from datetime import datetime
from importlib.resources import files

import jinja2
from markupsafe import Markup

from digline.core.basics.money import dollars
from digline.core.basics.words import counted
from digline.queries.run_labels import RunLabel
from digline.report import phrases
from digline.report.html import labels
from digline.report.html.case import model_calls
from digline.report.html.case.brevity import in_view
from digline.report.html.case.inputs import input_fields
from digline.report.html.case.passages import plain_passages
from digline.report.html.case.turns import history_turns, pair_responses
from digline.report.html.pages.filtering import Filter, outcome_counts, outcomes_of
from digline.report.html.word_diff import fold_text
from digline.report.terminal.call_changes import cause_phrase

_STYLE, _SCRIPT = (
    (files(__package__) / "assets" / name).read_text("utf-8") for name in ("page.css", "page.js")
)


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


#: The browser runs this style and this script, and no other.
CONTENT_POLICY = (
    f"default-src 'none'; style-src {_allowed(_STYLE)}; script-src {_allowed(_SCRIPT)}; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'"
)


def render(template: str, **context: object) -> bytes:
    return _templates.get_template(template).render(context).encode("utf-8", "replace")


def compile_templates() -> None:
    """Spare the first request the wait."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def _clip(value: object, most: int) -> str:
    text = phrases.as_text(value)
    return text if len(text) <= most else f"{text[:most]}… ({counted(len(text), 'character')})"


def _menu_phrase(label: RunLabel) -> str:
    """What follows a run's key in a menu."""
    commit = label.commit and label.commit[:7] + (" with changes" if "+" in label.commit else "")
    parts = (label.note, commit, label.model, "; ".join(label.differs))
    return "".join(f" · {part[:80]}" for part in parts if part)


def _when(timestamp: str) -> str:
    try:
        return f"{datetime.fromisoformat(timestamp):%d %b %Y, %H:%M} UTC"
    except ValueError:
        return "at an unknown time"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    style=Markup(_STYLE),
    script=Markup(_SCRIPT),
    policy=CONTENT_POLICY,
    labels=labels,
    phrases=phrases,
    dollars=dollars,
    in_view=in_view,
    input_fields=input_fields,
    plain_passages=plain_passages,
    history_turns=history_turns,
    pair_responses=pair_responses,
    calls_table=model_calls.table,
    cause_phrase=cause_phrase,
    unmarked=fold_text,
    no_filter=Filter(),
    outcome_counts=outcome_counts,
    outcomes_of=outcomes_of,
    new_form_id=secrets.token_hex,
)
_templates.filters.update(
    menu_phrase=_menu_phrase,
    clip=_clip,
    when=_when,
    counted=counted,
    number="{:,}".format,
    score=labels.score,
)
