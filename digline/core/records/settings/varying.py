"""Keeps a model's setting out of what is shared when it differs from case to case.

Such a value comes from the case, as a customer's number that is used as `seed` does.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from digline.core.records.response import Settings

#: In place of the values of a setting that was not the same for every answer.
VARIES = "varies"
#: In place of a new seed or model that only one case is known to have.
WITHHELD = "withheld"

_MOST_MODELS = 5


def shared_settings(seen: Mapping[str, Collection[str | int | float | bool | None]]) -> Settings:
    """:param seen: The values of each setting, with None if some answer lacked it."""
    shared: Settings = {}
    for key, found in sorted(seen.items()):
        only = next(iter(found))
        shared[key] = only if len(found) == 1 and only is not None else VARIES
    # When all cases ask for one model, which of its versions answers is the provider's doing.
    if shared.get("resolved_model") == VARIES and shared.get("model") != VARIES:
        names = sorted(str(name) for name in seen["resolved_model"] if name is not None)
        shared["resolved_model"] = ", ".join(names[:_MOST_MODELS])
    return shared


def hide_listed_values(settings: Settings) -> Settings:
    """Formats 1 and 2 listed the first few values of a setting that varied."""
    listed = {key for key, value in settings.items() if isinstance(value, str) and ", " in value}
    if "model" not in listed:
        listed.discard("resolved_model")
    return {**settings, **dict.fromkeys(listed, VARIES)} if listed else settings


def settings_of_some_cases(settings: Settings, approved: Settings, answered: int) -> Settings:
    """What a run that left cases out may show. Only the baseline can tell what they would share."""
    shown: Settings = {}
    same_model = approved.get("model") == settings.get("model")
    secret = ("seed",) if same_model else ("seed", "resolved_model")
    for key, value in settings.items():
        if approved.get(key) == VARIES:
            shown[key] = VARIES
        elif answered > 1 or approved.get(key) == value:
            shown[key] = value
        elif key == "model" or (key in approved and key in secret):
            shown[key] = WITHHELD
        elif key in approved:
            shown[key] = value
    return shown


def model_varies(settings: Settings | None) -> bool:
    """Whether the model may be chosen by the case, and so may be named for a customer."""
    return settings is not None and settings.get("model") in (VARIES, WITHHELD)
