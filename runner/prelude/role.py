"""Who is in a sandbox, or behind a request. Policy reads this, and never a label."""

from enum import StrEnum
from typing import Literal

Reach = Literal["nothing", "reading", "scope"]
"""What a sandbox may do: not meet the target at all, read it, or all that the scope allows."""


class Role(StrEnum):
    PILOT = "workbench"
    REVIEWER = "review"
    RERUN = "rerun"
    CONTROL = "control"
    """A rerun with the target withheld."""
    CHECK = "check"
    """The host's own look at a command."""
    SELFCHECK = "selfcheck"
    EXEC = "exec"
    DOCTOR = "doctor"
    AGENT = "agent"
    DEVICE = "device"
    TARGET = "target"
    INSTALLER = "installer"
    SPARE = "pooled"
    """Blank, and started ahead of a job's need."""
    STANDBY = "standby"
    """Blank, and kept between jobs."""
    HEALTH = "health check"
    """The host, asking whether the pilot's target still answers."""
    POSITIVE_CONTROL = "positive control"
    """The host, asking whether a rerun's target did."""
