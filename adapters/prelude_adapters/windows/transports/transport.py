"""What a transport must do."""

from abc import ABC, abstractmethod
from pathlib import Path

from prelude.device import Output
from prelude_adapters.windows.config import Login

CALL_SECONDS = 60
MAX_OUTPUT_BYTES = 64 * 1024


class Unreachable(Exception):
    """The VM is not there, or answers with nonsense. The message is the cause, as a clause."""


class Transport(ABC):
    """Every call blocks, ends by a deadline, and may raise `Unreachable`. A path is like `C:/Prelude/x`."""

    def __init__(self, login: Login, password: str | None, address: str, port: int) -> None:
        self._login, self._password, self._address, self._port = login, password, address, port

    @abstractmethod
    def connect(self) -> None:
        """Raises `UsageError` for a wrong login or identity, which trying again would not mend."""

    @abstractmethod
    def run(self, command: str) -> Output: ...

    @abstractmethod
    def put(self, path: str, content: bytes) -> None: ...

    @abstractmethod
    def get(self, path: str, limit: int) -> bytes | None:
        """None if it is not there."""

    def tunnel(self, proxy: Path) -> int | None:
        """A port on the VM's loopback that leads to this socket of the host's, if there can be one."""
        return None

    @abstractmethod
    def close(self) -> None:
        """Never fails."""
