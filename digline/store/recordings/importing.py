"""Takes in the recordings of a run that was made elsewhere, such as in a CI job."""

from __future__ import annotations

from digline.core.records.samples.recording_ids import calls_in
from digline.store.recordings.local import CaseFolder
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import SuiteStore


def import_recordings(suite_store: SuiteStore, file: RunFile) -> None:
    """Copy those that came with the run's `file`, and record what that run paid for.

    They came with it if they lie as in a store. A live run replaces replies on its machine alone.
    """
    run = file.read()
    if not (run.header.totals and run.header.totals.model_calls):
        return
    beside = file.path.absolute().parent.parent.parent / "recordings" / suite_store.stem
    suite_store.store.prepare()
    for case in run.in_state("judged", "pending"):
        source = CaseFolder.of(beside, case.id)
        folder = CaseFolder.of(suite_store.recordings_folder, case.id)
        here = {name.shared for name in folder.names()}
        for name in source.names():
            if name.shared not in here and (data := source.read(name)):
                folder.write(name.shared, data)
        if run.header.replay and not (case.canary or case.band):
            store_paid_calls(folder, file, run.header.key, case.id)


def store_paid_calls(
    folder: CaseFolder, file: RunFile, run: str, case_id: str, *, live: bool = False
) -> None:
    """Record the replies that the `run` in `file` paid for, where that has not been done."""
    samples = file.all_samples(case_id).values()
    calls = [call for sample in samples for call in calls_in(sample) if not call.replayed]
    folder.add_missing(run, calls, live=live)
