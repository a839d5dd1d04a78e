"""Joins a stream from a VM to the proxy's Unix socket.

QEMU runs this file for each connection, with the path as its argument. So it needs only the standard library.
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


def relay(stream: Stream, path: str) -> None:
    with contextlib.suppress(OSError), contextlib.closing(stream), socket.socket(socket.AF_UNIX) as proxy:
        proxy.connect(path)
        threading.Thread(target=_pour, args=(stream, proxy), daemon=True).start()
        _pour(proxy, stream)


def _pour(source: Stream, sink: Stream) -> None:
    with contextlib.suppress(OSError, EOFError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError, EOFError):
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    relay(socket.socket(fileno=0), sys.argv[1])
