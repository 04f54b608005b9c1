"""GRAM's error numbers, which clients act on."""

from enum import IntEnum

from gridmodel.causes import Cause
from gridmodel.errors import BadInput, Place


class GramCode(IntEnum):
    """For an attribute, MALFORMED means the wrong shape of value, and INVALID a wrong value."""

    UNKNOWN_ATTRIBUTE = 1
    TOO_LONG = 2
    NO_RESOURCES = 3
    NO_DIRECTORY = 4
    NO_EXECUTABLE = 5
    CANCELLED_BY_USER = 8
    CANCELLED_BY_SYSTEM = 9
    NO_STDIN = 11
    INVALID_MAX_TIME = 13
    INVALID_COUNT = 14
    EXECUTION_FAILED = 17
    INVALID_JOB_TYPE = 19
    INVALID_GRAM_MY_JOB = 20
    UNSUPPORTED_JOB_TYPE = 26
    INVALID_HOST_COUNT = 35
    UNSUPPORTED_ATTRIBUTE = 36
    INVALID_QUEUE = 37
    INVALID_PROJECT = 38
    SUBSTITUTION_FAILED = 39
    EMPTY_RSL = 42
    BAD_RSL = 48
    MALFORMED_ARGUMENTS = 50
    MALFORMED_COUNT = 51
    MALFORMED_DIRECTORY = 52
    MALFORMED_DRY_RUN = 53
    MALFORMED_ENVIRONMENT = 54
    MALFORMED_EXECUTABLE = 55
    MALFORMED_HOST_COUNT = 56
    MALFORMED_JOB_TYPE = 57
    MALFORMED_MAX_TIME = 58
    MALFORMED_GRAM_MY_JOB = 59
    MALFORMED_PROJECT = 61
    MALFORMED_QUEUE = 62
    MALFORMED_STDERR = 63
    MALFORMED_STDIN = 64
    MALFORMED_STDOUT = 65
    NOT_EXECUTABLE = 72
    NO_STDOUT = 73
    NO_STDERR = 74
    EXECUTABLE_NOT_GIVEN = 81
    MALFORMED_MIN_MEMORY = 84
    MALFORMED_MAX_MEMORY = 85
    INVALID_MIN_MEMORY = 86
    INVALID_MAX_MEMORY = 87
    MALFORMED_MAX_WALL_TIME = 101
    INVALID_MAX_WALL_TIME = 102
    MALFORMED_MAX_CPU_TIME = 103
    INVALID_MAX_CPU_TIME = 104
    COMMIT_TIMED_OUT = 111
    MALFORMED_SAVE_STATE = 112
    MALFORMED_RESTART = 113
    MALFORMED_TWO_PHASE = 114
    INVALID_TWO_PHASE = 115
    NO_SAVED_STATE = 121
    MALFORMED_REMOTE_IO_URL = 127
    PROXY_EXPIRED = 131
    MALFORMED_OTHER = 134
    STAGE_IN_FAILED = 135
    NO_SCRATCH = 136
    NOT_FOR_SUBMISSION = 138
    NOT_FOR_RESTART = 140
    MALFORMED_FILE_STAGE_IN = 141
    MALFORMED_FILE_STAGE_IN_SHARED = 142
    MALFORMED_FILE_STAGE_OUT = 143
    MALFORMED_GASS_CACHE = 144
    MALFORMED_FILE_CLEAN_UP = 145
    MALFORMED_SCRATCH_DIR = 146
    INVALID_SAVE_STATE = 150
    MALFORMED_PROXY_TIMEOUT = 153
    INVALID_PROXY_TIMEOUT = 154
    STAGE_OUT_FAILED = 155
    MALFORMED_LOG_SETTING = 159
    MALFORMED_USERNAME = 166
    INVALID_USERNAME = 167


class RslError(BadInput):
    def __init__(self, code: GramCode, problem: str, *, place: Place, remedy: str = "") -> None:
        super().__init__(problem, place=place, remedy=remedy)
        self.code = code

    def __str__(self) -> str:
        return f"{super().__str__()} (GRAM error {self.code})"


def excerpt(text: str, limit: int = 60) -> str:
    """A user's word, quoted and short enough for a message."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


_CODES = {
    Cause.REFUSED: GramCode.EXECUTION_FAILED,
    Cause.UNKNOWN_QUEUE: GramCode.INVALID_QUEUE,
    Cause.UNKNOWN_PROJECT: GramCode.INVALID_PROJECT,
    Cause.UNSUPPORTED: GramCode.UNSUPPORTED_ATTRIBUTE,
    Cause.UNAVAILABLE: GramCode.NO_RESOURCES,
    Cause.NO_DIRECTORY: GramCode.NO_DIRECTORY,
    Cause.NO_SCRATCH: GramCode.NO_SCRATCH,
    Cause.NO_EXECUTABLE: GramCode.NO_EXECUTABLE,
    Cause.NOT_EXECUTABLE: GramCode.NOT_EXECUTABLE,
    Cause.NO_STDIN: GramCode.NO_STDIN,
    Cause.NO_STDOUT: GramCode.NO_STDOUT,
    Cause.NO_STDERR: GramCode.NO_STDERR,
    Cause.CANCELLED: GramCode.CANCELLED_BY_USER,
    Cause.SIGNAL: GramCode.EXECUTION_FAILED,
    Cause.OVER_LIMIT: GramCode.CANCELLED_BY_SYSTEM,
    Cause.KILLED: GramCode.CANCELLED_BY_SYSTEM,
    Cause.STUCK: GramCode.EXECUTION_FAILED,
    Cause.LOST: GramCode.EXECUTION_FAILED,
    Cause.NO_ENVIRONMENT: GramCode.EXECUTION_FAILED,
    Cause.PROLOGUE: GramCode.EXECUTION_FAILED,
    Cause.PARENT: GramCode.CANCELLED_BY_SYSTEM,
    Cause.NOT_COMMITTED: GramCode.COMMIT_TIMED_OUT,
    Cause.STAGE_IN: GramCode.STAGE_IN_FAILED,
    Cause.STAGE_OUT: GramCode.STAGE_OUT_FAILED,
    Cause.PROXY_EXPIRED: GramCode.PROXY_EXPIRED,
    Cause.FORCED: GramCode.CANCELLED_BY_SYSTEM,
}


def gram_code(cause: Cause) -> int:
    return _CODES[cause]
