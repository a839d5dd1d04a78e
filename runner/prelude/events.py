"""What the daemon tells a command, one JSON object a line. Every command loads this, so it imports little."""

from typing import Any, Literal, NotRequired, TypedDict


class _OfJob(TypedDict):
    run: NotRequired[str]
    """The daemon adds it."""


class Started(_OfJob):
    event: Literal["started"]
    target: str
    read_only: bool


class Text(_OfJob):
    """A `note` is about the work, and a `build` about the images that it waits for."""

    event: Literal["note", "build"]
    text: str


class PhaseBegan(_OfJob):
    event: Literal["phase"]
    phase: str


class KnowledgeChanged(_OfJob):
    event: Literal["knowledge"]
    state: str


class FindingChanged(_OfJob):
    event: Literal["finding", "verdict", "review"]
    id: str
    title: str
    verdict: str | None
    history: str
    reason: str
    failed: bool
    """Whether a review came to no verdict."""


class ApprovalAsked(_OfJob):
    event: Literal["approval"]
    subject: str
    question: str
    timeout: float


class QuestionsAsked(_OfJob):
    event: Literal["questions"]
    questions: list[str]
    scope: dict[str, Any]
    path: str | None


class Ready(_OfJob):
    """An outside pilot may begin."""

    event: Literal["ready"]
    brief: str


class Status(_OfJob):
    event: Literal["status"]
    phase: str
    defects: dict[str, int]
    unverified: int
    running: str | None
    allowed: int
    refused: int
    seconds: float
    max_seconds: float
    spending: dict[str, Any] | None
    knowledge: str


class Finished(_OfJob):
    event: Literal["finished"]
    root: str
    report: dict[str, Any]
    exit_code: int


class Failed(_OfJob):
    event: Literal["failed"]
    message: str
    exit_code: int


class Output(_OfJob):
    event: Literal["stdout", "stderr"]
    data: str
    """In base64."""


class InputWanted(_OfJob):
    event: Literal["want-stdin"]


class Hello(_OfJob):
    event: Literal["hello"]
    build: str
    pid: int
    busy: bool


class Done(_OfJob):
    event: Literal["done"]
    result: Any


Event = (
    Started
    | Text
    | PhaseBegan
    | KnowledgeChanged
    | FindingChanged
    | ApprovalAsked
    | QuestionsAsked
    | Ready
    | Status
    | Finished
    | Failed
    | Output
    | InputWanted
    | Hello
    | Done
)
