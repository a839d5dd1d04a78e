"""Why a tool, or a part of it, stops."""


class UsageError(Exception):
    """The user's mistake. The message gives the fix."""


class Unfit(UsageError):
    """The tool does not suit this target or scope. One sentence says why."""


class TargetError(Exception):
    """The target is gone, or offers nothing to test. The message gives the fix."""


class TurnedAway(Exception):
    """The target lets the tool see nothing. The message says why, and the host judges the run."""


class OutOfTime(Exception):
    """No time is left for another request."""
