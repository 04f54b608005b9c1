"""The one state machine, and what a caller may ask of a job in each state."""

from enum import StrEnum


class JobState(StrEnum):
    ACCEPTED = "accepted"
    SUBMITTING = "submitting"
    QUEUED = "queued"
    HELD = "held"
    RUNNING = "running"
    SUSPENDED = "suspended"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_final(self) -> bool:
        return not MOVES[self]


class Action(StrEnum):
    CANCEL = "cancel"
    HOLD = "hold"
    RELEASE = "release"
    SUSPEND = "suspend"
    RESUME = "resume"


def _states(names: str) -> frozenset[JobState]:
    return frozenset(map(JobState, names.split()))


# A job can pass through a state between two looks at it, so some moves skip one. Only
# an altered job goes back to accepted, and only a rerunnable one back to queued.
MOVES: dict[JobState, frozenset[JobState]] = {
    JobState.ACCEPTED: _states("submitting failed cancelled"),
    JobState.SUBMITTING: _states("queued held failed cancelled"),
    JobState.QUEUED: _states("accepted held running suspended done failed cancelled"),
    JobState.HELD: _states("accepted queued running suspended done failed cancelled"),
    JobState.RUNNING: _states("queued suspended done failed cancelled"),
    JobState.SUSPENDED: _states("queued running done failed cancelled"),
    JobState.DONE: _states(""),
    JobState.FAILED: _states(""),
    JobState.CANCELLED: _states(""),
}

UNFINISHED = frozenset(state for state in JobState if not state.is_final)
IN_BATCH_SYSTEM = _states("queued held running suspended")
NEED_A_REASON = _states("held failed cancelled")

APPLIES_TO: dict[Action, frozenset[JobState]] = {
    Action.CANCEL: UNFINISHED,
    Action.HOLD: _states("accepted submitting queued held"),
    Action.RELEASE: _states("accepted submitting queued held"),
    Action.SUSPEND: _states("running suspended"),
    Action.RESUME: _states("running suspended"),
}
