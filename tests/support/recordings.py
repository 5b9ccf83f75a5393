"""Recordings that are held in memory, for tests that make no project."""

from digline.core.records.draws import Draw
from digline.core.records.samples.recording_ids import slot_of
from digline.llm.replay.recorded_replies import RecordedReplies


class MemoryRecordings:
    """One case's recordings: its promoted `samples`, and the `calls` that are added."""

    def __init__(self, *samples):
        self.samples, self.calls = samples, []

    def promoted(self, draw):
        return [sample for sample in self.samples if sample.index == draw.promoted_index]

    def unpromoted(self, slot):
        return [call for call in self.calls if slot_of(call.recording) == slot]

    def in_old_runs(self, draw):
        return []

    def add(self, call):
        self.calls.append(call)


def replies_of(sample):
    """The replies of a draw whose promoted sample is `sample`."""
    return RecordedReplies(Draw("sample", sample.index), MemoryRecordings(sample), replays=True)
