"""The lock on a run that is being made. The system frees it when its process ends in any way."""

from __future__ import annotations

import contextlib
from pathlib import Path

from digline.core.basics.refusal import RefusedError
from digline.system.disk import refusing, when_free

#: Somebody who only looks holds the lock for a moment, so whoever wants it waits a little.
_WAIT_TO_LOOK, _WAIT_TO_WRITE = 0.05, 1.0


class RunLock:
    """Holds the run in `run_path` until `release`. Making one refuses a run that another has."""

    def __init__(self, run_path: Path) -> None:
        from filelock import FileLock, Timeout

        self._path = _lock_path(run_path)
        self._lock = FileLock(self._path, thread_local=False)
        with refusing("lock", self._path):
            try:
                self._lock.acquire(timeout=_WAIT_TO_WRITE)
            except Timeout:
                raise still_running(run_path.stem) from None

    def release(self) -> None:
        self._lock.release()
        with contextlib.suppress(OSError):
            self._path.unlink()


def is_locked(run_path: Path) -> bool:
    """Whether some process is making this run now."""
    if not _lock_path(run_path).exists():
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(_lock_path(run_path)).acquire(timeout=_WAIT_TO_LOOK, poll_interval=0.01):
            return False
    except Timeout:
        return True
    except OSError:  # nothing is being written to a store that cannot be written to
        return False


def still_running(key: str) -> RefusedError:
    return RefusedError(f"run {key} is running in another process: wait for it, or stop that first")


def remove_run(run_path: Path) -> None:
    with refusing("remove", run_path):
        when_free(run_path.unlink)
        _lock_path(run_path).unlink(missing_ok=True)


def _lock_path(run_path: Path) -> Path:
    return run_path.with_suffix(".lock")
