"""Sets each baseline of a session beside the one at the base branch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from msgspec.structs import replace

from digline.core.basics.words import counted
from digline.core.gate.suite import FINE, Finding
from digline.core.lifecycle.results import Orphan, SessionResult, SuiteResult
from digline.core.lifecycle.review import review
from digline.core.records.documents import Run
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.store.suite_store import Store, SuiteStore
from digline.system import git
from digline.system.paths import relative


def base_of(suite_store: SuiteStore, ref: str) -> tuple[str, Run | None]:
    """The merge base with `ref`, and the baseline there. Ask before any call, as it may refuse."""
    commit = git.merge_base(suite_store.store.project, ref)
    return commit, suite_store.baseline_at(commit)


def add_review(result: SuiteResult, ref: str) -> SuiteResult:
    """`result` with what its baseline approves beyond the one at the merge base with `ref`."""
    suite_store = Store.holding(result)
    assert suite_store
    (commit, base), approved = base_of(suite_store, ref), suite_store.baseline(settling=True).run
    comparison = result.comparison
    if base and approved and result.run.header.replay:
        then = ApprovedAnswers(suite_store, base, commit).names()
        now = ApprovedAnswers(suite_store, approved).names()
        if replaced := sum(then[id] != now[id] for id in then.keys() & now.keys()):
            note = (
                f"this change replaces the recorded replies of {counted(replaced, 'case')}: "
                "only --digline-live can tell that the model gives such replies"
            )
            comparison = replace(comparison, notes=(*comparison.notes, note))
    found = review(ref, commit, base, approved, result.run)
    return replace(result, comparison=comparison, review=found)


def note_deleted_suites(result: SuiteResult, ref: str) -> SuiteResult:
    """For a `result` that is shown without a session, whose orphans would name those suites."""
    suite_store, comparison = Store.holding(result), result.comparison
    assert suite_store
    deleted = (orphan.finding.sentence for orphan in _deleted(suite_store.store, ref))
    return replace(result, comparison=replace(comparison, notes=(*comparison.notes, *deleted)))


def add_reviews(session: SessionResult, stores: Iterable[Store], ref: str) -> SessionResult:
    suites = tuple(add_review(result, ref) for result in session.suites)
    deleted = (orphan for store in stores for orphan in _deleted(store, ref))
    return replace(session, suites=suites, orphans=(*session.orphans, *deleted))


def _deleted(store: Store, ref: str) -> Iterator[Orphan]:
    """Deleting a suite together with its baseline fails nothing, and so has to be said."""
    for path in git.files_at(store.project, git.merge_base(store.project, ref), store.root):
        if path.parent.name == "baselines" and not path.exists():
            sentence = f"this change deletes the baseline of suite {unquote(path.stem)}"
            file = relative(path, store.project)
            yield Orphan(file, Finding("deleted", sentence, FINE), store.project)
