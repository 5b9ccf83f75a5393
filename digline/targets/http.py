"""An application behind an HTTP endpoint."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from digline.core.basics import values
from digline.core.basics.refusal import RefusedError, SettingPhrase, UsageError
from digline.core.records.case import Case
from digline.core.records.response import LONGEST_ANSWER, Response
from digline.llm.gateway.dispatcher import sample_headers
from digline.llm.replay.step import current_step
from digline.system.program import check_words, require_program
from digline.targets.base import callers_folder
from digline.targets.bodies import Body
from digline.targets.replies import Application
from digline.targets.service import PORT, Service
from digline.transport import connection
from digline.transport.faults import ServerReply
from digline.transport.retry import time_allowed, with_retries
from digline.transport.secrets import Secrets, expand, has_variables
from digline.transport.watching import TO_APPLICATION, setting

_HEADER_VALUE = SettingPhrase("each value in headers", "headers")
#: Stands for `${PORT}` until the program has one.
_ANY_PORT = 1
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


@dataclass(frozen=True)
class Http(Application):
    """An endpoint to which each case is posted as JSON.

    `${NAME}` in `url`, `headers` or `timeout` is read at each call.

    :param body: Its strings `case.id`, `case.expected`, `case.context`, `case.vars.KEY` and
        `case.metadata.KEY` are replaced by those values, and slots in other strings are filled.
        Defaults to the case's vars.
    :param timeout: Seconds for a call, retries included. Defaults to the suite's.
    :param start: A program that digline starts and ends. It is to listen on the port in the
        environment variable `PORT`, which is `${PORT}` here and in `url`.
    :param folder: Where that runs. Defaults to the folder of the file that makes the target.
    """

    url: str = field(repr=False)
    _: KW_ONLY
    output_path: str = field()
    body: Any = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float | str | None = None
    start: Sequence[str | os.PathLike[str]] | None = field(default=None, repr=False)
    folder: Path = field(default_factory=callers_folder, repr=False)
    _body: Body = field(init=False, repr=False, compare=False)
    _service: Service | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        values.text(self.output_path, "output_path")
        super().__post_init__()
        if self.start is None:
            connection.check_url(self.url, "url")
        else:
            check_words(self.start, "start")
            if PORT not in values.text(self.url, "url"):
                sentence = f"with start, url must hold {PORT}, as in http://127.0.0.1:{PORT}/answer"
                raise UsageError(sentence, key="url")
            connection.check_url(self.url.replace(PORT, str(_ANY_PORT)), "url")
            object.__setattr__(self, "_service", Service(self.start, self.folder))
        if not isinstance(self.headers, Mapping):
            raise UsageError("headers must map names to text", key="headers")
        for name, value in self.headers.items():
            if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
                raise UsageError(
                    "a name in headers has a character that HTTP does not allow", key="headers"
                )
            text = connection.header_value(values.text(value, _HEADER_VALUE), _HEADER_VALUE)
            has_variables(text, _HEADER_VALUE)
        if not (isinstance(self.timeout, str) and has_variables(self.timeout, "timeout")):
            self._timeout()
        object.__setattr__(self, "_body", Body(self.body, self))

    def __call__(self, case: Case) -> Response:
        url, headers, secrets = self._address(self._port())
        send = partial(self._post, url, sample_headers(headers), self._body.encode(case))
        reply, latency_ms = with_retries(send, "the application", secrets, self._timeout())
        return self.read(reply.body, latency_ms, secrets, reply.headers.get("content-type", ""))

    def preflight(self) -> None:
        """One HEAD, which holds no case data, must get a reply. Any status will do."""
        if self.start:
            require_program(self.start, self.folder, "start")
            self._port()
            return
        url, headers, secrets = self._address(None)
        try:
            _head(url, headers, time_allowed(self._timeout() or 30))
        except TimeoutError:
            raise RefusedError("the application at url did not answer a HEAD in time") from None
        except _Unreachable as exc:
            sentence = "cannot connect to the application at url: is it running?"
            raise RefusedError(sentence, private=secrets.excerpt(str(exc))) from None

    def require_environment(self) -> None:
        self._address(_ANY_PORT if self.start else None)
        self._timeout()

    def require_fields(self, case: Case) -> None:
        self._body.encode(case)

    def _port(self) -> int | None:
        """That of the program which `start` names, once it answers."""
        return self._service.port(self._answers, time_allowed(None)) if self._service else None

    def _answers(self, port: int, seconds: float) -> bool:
        url, headers, _ = self._address(port)
        try:
            _head(url, headers, seconds)
        except (TimeoutError, _Unreachable):
            return False
        return True

    def _post(self, url: str, headers: dict[str, str], body: bytes, seconds: float) -> ServerReply:
        try:
            reply = _send("POST", url, headers, body, seconds)
        except ConnectionError:
            if self._service:
                self._service.require_running()
            _stop_if_given_up()
            raise
        if reply.status >= 400:
            _stop_if_given_up()
        return reply

    def _address(self, port: int | None) -> tuple[str, dict[str, str], Secrets]:
        def with_port(text: str) -> str:
            return text.replace(PORT, str(port)) if port else text

        written_url = with_port(self.url)
        written = {name.lower(): with_port(value) for name, value in self.headers.items()}
        url = connection.full_url(written_url, "url")
        headers = {
            name: connection.header_value(expand(value, "headers"), _HEADER_VALUE)
            for name, value in written.items()
        }
        return url, headers, Secrets(url, headers, [written_url, *written.values()])

    def _timeout(self) -> float | None:
        timeout: object = self.timeout
        if isinstance(timeout, str) and "${" in timeout:
            text = expand(timeout, "timeout")
            timeout = float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else text
        return None if timeout is None else values.number(timeout, "timeout", positive=True)


class _Unreachable(ConnectionError):
    """No connection was made, as opposed to one that was dropped."""


def _stop_if_given_up() -> None:
    """An application that the gateway has refused a reply would fail at every retry too."""
    if (step := current_step()) and step.is_given_up:
        raise RefusedError("the gateway gave this sample up")


def _head(url: str, headers: dict[str, str], seconds: float) -> None:
    try:
        with connection.one_request(seconds):
            _send("HEAD", url, headers, None, seconds)
    except _Unreachable:
        raise
    except ConnectionError:
        pass  # it is there, and hangs up on a method that it does not know


def _send(
    method: str, url: str, headers: dict[str, str], content: bytes | None, seconds: float
) -> ServerReply:
    import httpx2

    sent = {"content-type": "application/json", **headers} if content else headers
    body = bytearray()
    try:
        with (
            setting(TO_APPLICATION, True),
            connection.client(url).stream(
                method, url, headers=sent, content=content, timeout=seconds
            ) as response,
        ):
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > LONGEST_ANSWER:
                    raise RefusedError(f"the reply is longer than {LONGEST_ANSWER:,} bytes")
    except httpx2.TimeoutException:
        raise TimeoutError from None
    except (httpx2.ConnectError, httpx2.ProxyError, httpx2.InvalidURL) as exc:
        raise _Unreachable(str(exc)) from None
    except httpx2.HTTPError as exc:
        raise ConnectionError(str(exc)) from None
    return ServerReply(response.status_code, response.headers, bytes(body))
