"""The flags. Every pytest run loads this module, so it imports digline only to refuse."""

import argparse
import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import pytest

if TYPE_CHECKING:
    from digline.core.lifecycle.modes import RunRequest


class Options(NamedTuple):
    """What this pytest run was asked to do.

    The last three have no flag. A program that drives pytest sets them: `suite` and `cases`
    select by name, and `max_calls` caps the calls.
    """

    promote: bool = False
    run: str | None = None
    rejudge: str | None = None
    resume: bool = False
    quick: bool = False
    samples: int | None = None
    live: bool = False
    concurrency: int | None = None
    max_usd: float | None = None
    env: str | None = None
    shard: tuple[int, int] | None = None
    ci: bool = False
    markdown: str | None = None
    html: str | None = None
    changed: bool = False
    base: str | None = None
    note: str | None = None
    suite: str | None = None
    cases: tuple[str, ...] | None = None
    max_calls: int | None = None

    @property
    def mode(self) -> str:
        flags = {"reused": self.run, "rejudged": self.rejudge, "resumed": self.resume}
        return next((mode for mode, flag in flags.items() if flag), "fresh")

    def request(self) -> "RunRequest":
        from digline.core.lifecycle.modes import Mode, RunRequest

        key = self.run or self.rejudge
        return RunRequest(
            mode=Mode(self.mode),
            key=key,
            promote=self.promote,
            quick=self.quick,
            samples=self.samples,
            live=self.live,
            environment=self.env,
            shard=self.shard,
            changed_only=self.changed,
            note=self.note,
        )


OPTIONS = pytest.StashKey[Options]()
#: Set once the session's summary and report have been written.
REPORTED = pytest.StashKey[bool]()

#: The report attribute, and the key of a worker's input and output, that digline's data is under.
MAIL = "digline"
#: The marker that every item of a suite has.
GATEWAY_FIXTURE = "digline_gateway"
MARKER = "digline"

_TYPED_ONLY = ("promote", "run", "rejudge", "changed")
_EXCLUSIVE = (
    ("run", "rejudge"),
    ("run", "resume"),
    ("rejudge", "resume"),
    ("run", "quick"),
    *(("samples", other) for other in ("run", "rejudge", "quick")),
    ("run", "live"),
    ("run", "note"),
)


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("digline", "regression gate for LLM applications")

    def add(name: str, help: str, metavar: str | None = None, type: object = str) -> None:
        how = {"metavar": metavar, "type": type} if metavar else {"action": "store_true"}
        group.addoption(f"--digline-{name}", help=help, **how)

    add("promote", "Approve the selected cases into the baseline.")
    add("changed", "Select only the cases that are new or edited.")
    add("run", "Use a stored run in place of calling the target.", "KEY|latest|FILE")
    add("rejudge", "Run today's checks on a stored run's answers.", "KEY|latest")
    add("resume", "Finish the latest unfinished run: call only its missing and errored cases.")
    add("quick", "Draw one sample a case, and more only to confirm a drop.")
    add("live", "Replay nothing: send every model call, whatever the suite says.")
    add("samples", "Draw at least N samples a case, as for a deeper baseline.", "N", _samples)
    add("concurrency", "Make up to N calls at once, whatever the suite says.", "N", _count)
    add("max-usd", "Make no more calls once X dollars are spent.", "X", _dollars)
    add("env", "Label the run with this environment.", "NAME")
    add("note", "Label the run with what you are trying. It is case data.", "TEXT")
    add("shard", "Run the I-th of N stable shares of the cases.", "I/N", _shard)
    add("ci", "Fail when a suite has no baseline, or pytest skips a suite or a case.")
    add("base", "Say what the baselines approve that those of this git branch do not.", "REF")
    add("markdown", "Append a summary without case data, for a pull request.", "FILE")
    add("html", "Write a self-contained report, which holds case data.", "FILE")
    parser.addini("digline_files", "Patterns of TOML suites", "args", default=["*.digline.toml"])


def read_options(config: pytest.Config) -> Options:
    given = {name: getattr(config.option, f"digline_{name}", None) for name in Options._fields}
    given = {name: value for name, value in given.items() if value not in (None, False)}
    typed = {str(argument).partition("=")[0] for argument in config.invocation_params.args}
    for name in _TYPED_ONLY:
        if name in given and f"--digline-{name}" not in typed:
            _refuse(
                f"--digline-{name} counts only when it is typed on the command line: "
                "take it out of addopts, PYTEST_ADDOPTS or the @file"
            )
    for one, other in _EXCLUSIVE:
        if one in given and other in given:
            _refuse(f"--digline-{one} and --digline-{other} cannot be combined")
    if "" in given.values():
        _refuse("a --digline flag was given an empty value")
    if any(argument.startswith("--digline-") for argument in typed):
        admit_suites(config)
    return Options(**given)  # type: ignore[arg-type]


def admit_suites(config: pytest.Config) -> None:
    """Lift a `-m "not digline"` that was not typed. It keeps suites out of a bare pytest only."""
    if not any("not digline" in str(argument) for argument in config.invocation_params.args):
        either = f"({MARKER} or not {MARKER})"
        config.option.markexpr = re.sub(rf"\bnot\s+{MARKER}\b", either, config.option.markexpr)


def _refuse(sentence: str) -> NoReturn:
    """The cause shows a program that drives pytest who wrote the sentence."""
    from digline.core.basics.refusal import UsageError

    try:
        raise UsageError(sentence)
    except UsageError as exc:
        raise pytest.UsageError(sentence) from exc


def from_controller(config: pytest.Config) -> dict[str, Any] | None:
    """What the controller sent, when this process is an xdist worker."""
    sent: dict[str, Any] | None = getattr(config, "workerinput", {}).get(MAIL)
    return sent


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1024:
        raise argparse.ArgumentTypeError("give a whole number from 1 to 1024")
    return int(text)


def _samples(text: str) -> int:
    if not text.isdecimal() or not 2 <= int(text) <= 100:
        raise argparse.ArgumentTypeError("give a whole number from 2 to 100")
    return int(text)


def _dollars(text: str) -> float:
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0 < amount < math.inf:
        raise argparse.ArgumentTypeError("give a number of dollars above 0, such as 2.50")
    return amount


def _shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise argparse.ArgumentTypeError("give I/N with I from 1 to N, such as 2/4")
    return int(index), int(total)
