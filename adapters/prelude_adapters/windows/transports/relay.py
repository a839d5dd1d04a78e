"""Joins a stream from a VM to the proxy's Unix socket, and a login to the VM.

QEMU runs `relay.py SOCKET` for each connection. Beside it runs `relay.py DESCRIPTOR PORT`, which leads from
a listener of the host's to that port in QEMU's own network. So this file needs only the standard library.
"""

import contextlib
import socket
import sys
import threading
from typing import Protocol


class Stream(Protocol):
    def recv(self, size: int, /) -> bytes: ...

    def sendall(self, data: bytes, /) -> None: ...

    def shutdown(self, how: int, /) -> None: ...

    def close(self) -> None: ...


def relay(stream: Stream, to: str | tuple[str, int]) -> None:
    family = socket.AF_UNIX if isinstance(to, str) else socket.AF_INET
    with contextlib.suppress(OSError), contextlib.closing(stream), socket.socket(family) as far:
        far.connect(to)
        threading.Thread(target=_pour, args=(stream, far), daemon=True).start()
        _pour(far, stream)


def _lead_in(listener: socket.socket, port: int) -> None:
    while True:
        threading.Thread(target=relay, args=(listener.accept()[0], ("127.0.0.1", port)), daemon=True).start()


def _pour(source: Stream, sink: Stream) -> None:
    with contextlib.suppress(OSError, EOFError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError, EOFError):
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        _lead_in(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
    else:
        relay(socket.socket(fileno=0), sys.argv[1])
