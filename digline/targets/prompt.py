"""An application that is just a prompt and a model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case, in_conversation
from digline.core.records.messages import awaits_reply
from digline.core.records.response import Response
from digline.core.records.templates import Template
from digline.llm.providers.builtin import as_provider
from digline.llm.providers.provider import Provider
from digline.llm.providers.sdk import SdkProvider
from digline.llm.providers.tool_loop import ToolLoop
from digline.llm.providers.tools import as_tools
from digline.system.files import read_text
from digline.targets.base import Target, callers_folder


@dataclass(frozen=True)
class Prompt(Target):
    """Sends `prompt` to a model. `{name}` in it, or in `system`, takes the case's var of that name.

    In a conversation it sends the messages so far, and `prompt` only if that has the slot
    `{case.message}`.

    :param provider: A `Provider`, or "openai/MODEL" or "anthropic/MODEL".
    :param tools: What digline runs when the model asks: functions, or dicts with a `name` and a
        canned `result`.
    :param max_steps: The most calls of tools for one answer.
    :param folder: What the files are relative to. Defaults to that of the calling file.
    """

    provider: Provider | str
    prompt: str | None = None
    _: KW_ONLY
    prompt_file: str | os.PathLike[str] | None = None
    system: str | None = None
    system_file: str | os.PathLike[str] | None = None
    tools: Sequence[Any] = ()
    max_steps: int = 10
    folder: Path = field(default_factory=callers_folder)
    _model: Provider = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_model", as_provider(self.provider, "provider"))
        for key in ("prompt", "system"):
            text, file = getattr(self, key), getattr(self, f"{key}_file")
            if text is not None and file is not None:
                raise UsageError(f"give {key} or {key}_file, not both")
            if file is not None:
                text = values.text(read_text(Path(self.folder, file)), f"the file in {key}_file")
                object.__setattr__(self, key, text)
            elif text is not None:
                values.text(text, key)
        values.count(self.max_steps, "max_steps", most=1000)
        object.__setattr__(self, "tools", as_tools(self.tools))
        if self.tools and not isinstance(self._model, SdkProvider):
            raise UsageError("only the providers openai and anthropic run tools", key="tools")
        if self.tools and "tools" in (self._model.extra_body or ()):
            raise UsageError("give tools here or in extra_body, not in both", key="tools")

    def __call__(self, case: Case) -> Response:
        prompt = self._request(case)
        system = self._filled("system", case) or None
        if self.tools and isinstance(self._model, SdkProvider):
            return ToolLoop(self._model, self.tools, self.max_steps).answer(prompt, system, case)
        return self._model(prompt, system)

    def preflight(self) -> None:
        self._model.preflight()

    def require_environment(self) -> None:
        self._model.server()

    def require_fields(self, case: Case) -> None:
        for tool in self.tools:
            tool.canned(case, self)
        self._filled("system", case)
        self._request(case)

    @property
    def wraps_turns(self) -> bool:
        """Whether `prompt` is sent in a conversation, around each of the user's messages."""
        return "case.message" in (self.prompt or "")

    def idle_settings(self, cases: Sequence[Case]) -> list[str]:
        single = any(not (case.most_turns or case.calibration) for case in cases)
        if single or self.wraps_turns or not self.prompt:
            return []
        return ["prompt is never sent, as every case has turns: use system, or {case.message}"]

    def _prompt(self, case: Case) -> str:
        if self.prompt is None:
            sentence = f"a provider target needs prompt or prompt_file: case {case.id} has no turns"
            raise UsageError(sentence, owner=self)
        if not (prompt := self._filled("prompt", case)).strip():
            raise UsageError(f"prompt is empty for case {case.id}", key="prompt", owner=self)
        return prompt

    def _request(self, case: Case) -> str | list[dict[str, Any]]:
        """The prompt, or the messages. The case's history comes first, as it is."""
        if not case.messages:
            return self._prompt(case)
        said = case.messages[len(case.history) :]
        if not said and not awaits_reply(case.history):
            return [*case.history, {"role": "user", "content": self._prompt(case)}]
        messages = [dict(each) for each in said]
        for count, message in enumerate(messages, 1):
            if self.wraps_turns and message["role"] == "user":
                message["content"] = self._prompt(in_conversation(case, said[:count]))
        return [*case.history, *messages]

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(Path(self.folder, f) for f in (self.prompt_file, self.system_file) if f)

    @property
    def priced(self) -> bool:
        return self._model.priced

    def _filled(self, key: str, case: Case) -> str:
        return Template(getattr(self, key) or "", key, self).fill(case)
