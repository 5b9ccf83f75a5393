"""Wraps each library that an application may reach a model through, once it has been imported.

Importing them ahead would slow the suites that use none, and a project with no suite never
gets here.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

#: The function of this package that wraps each library. Its module is loaded with the library.
_WRAPPERS = {
    "httpx": "httpx_client:wrap",
    "httpx2": "httpx_client:wrap",
    "requests.adapters": "urllib3_clients:wrap_requests",
    "botocore.endpoint": "urllib3_clients:wrap_botocore",
    "aiohttp.client": "aiohttp_client:wrap",
    "concurrent.futures.thread": "executors:wrap_thread_pool",
    "asyncio.base_events": "executors:wrap_event_loop",
    "http.client": "sockets:load_reader",
    "socket": "sockets:wrap_socket",
    "ssl": "sockets:wrap_ssl",
    "asyncio.sslproto": "sockets:wrap_asyncio_ssl",
}


def wrap_clients() -> None:
    """Wrap each library now if it has been imported, and otherwise when it is."""
    if _ON_IMPORT not in sys.meta_path:
        sys.meta_path.insert(0, _ON_IMPORT)
    for name in _WRAPPERS:
        if module := sys.modules.get(name):
            _wrap(module)


def _wrap(module: ModuleType) -> None:
    if vars(module).get("_digline_hook") is not _ON_IMPORT:
        vars(module)["_digline_hook"] = _ON_IMPORT
        file, _, function = _WRAPPERS[module.__name__].partition(":")
        getattr(import_module(f"digline.llm.clients.{file}"), function)(module)


class _WrapOnImport:
    """An import hook."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _WRAPPERS:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_wrap(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    _wrap(module)

            spec.loader.exec_module = execute_and_wrap  # type: ignore[method-assign]
        return spec


_ON_IMPORT = _WrapOnImport()
