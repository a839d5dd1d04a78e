"""SSH and SFTP, to a server whose key is pinned. No agent, and no key but the named one, is ever offered."""

import contextlib
import io
import logging
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

import paramiko

from prelude.device import Output
from prelude.errors import UsageError
from prelude.text import one_line
from prelude_adapters.windows.config import PASSWORD
from prelude_adapters.windows.transports.relay import relay
from prelude_adapters.windows.transports.transport import (
    CALL_SECONDS,
    MAX_OUTPUT_BYTES,
    Transport,
    Unreachable,
)

CONNECT_SECONDS = 15
MAX_TUNNELS = 128
SLOWEST_BYTES_A_SECOND = 100_000

# It logs a traceback for each try at a VM that is still booting.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class Ssh(Transport):
    _link: paramiko.Transport | None = None
    _files: paramiko.SFTPClient

    def connect(self) -> None:
        self.close()
        key = self._own_key()
        with self._calling():
            self._link = link = paramiko.Transport(
                socket.create_connection((self._address, self._port), CONNECT_SECONDS)
            )
            link.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]
            self._ask_for_the_pinned_kind(link)
            link.start_client(timeout=CONNECT_SECONDS)
            self._check(link.get_remote_server_key())
            try:
                if key:
                    link.auth_publickey(self._login.user, key)
                else:
                    link.auth_password(self._login.user, self._password or "")
            except paramiko.AuthenticationException as error:
                # It is also what a time-out or a dropped connection raises.
                if not link.is_active() or "timeout" in str(error):
                    raise
                what, fix = ("key", "keyFile") if key else ("password", PASSWORD)
                raise UsageError(
                    f"The VM refused the {what} of {one_line(self._login.user)}. Check user and {fix}."
                ) from error
            files = link.open_sftp_client()
            assert files
            self._files = files

    def run(self, command: str) -> Output:
        assert self._link
        with self._calling(), self._link.open_session(timeout=CALL_SECONDS) as channel:
            channel.exec_command(command)
            stdout, stderr = (
                each().read(MAX_OUTPUT_BYTES).decode(errors="replace")
                for each in (channel.makefile, channel.makefile_stderr)
            )
            code = channel.recv_exit_status()
            if not self._link.is_active():
                raise EOFError
            return Output(exit_code=code, stdout=stdout, stderr=stderr)

    def put(self, path: str, content: bytes) -> None:
        with self._calling(len(content)):
            # The guest may have taken a job away by the time that its size could be confirmed.
            self._files.putfo(io.BytesIO(content), f"/{path}", confirm=False)

    def get(self, path: str, limit: int) -> bytes | None:
        with self._calling():
            try:
                size = self._files.stat(f"/{path}").st_size or 0
            except FileNotFoundError:
                return None
        if size > limit:
            raise Unreachable(f"a file was over the limit of {limit:,} bytes")
        with self._calling(size), self._files.open(f"/{path}") as file:
            file.prefetch(size)
            return file.read(size)

    def tunnel(self, proxy: Path) -> int | None:
        assert self._link
        slots = threading.Semaphore(MAX_TUNNELS)

        def serve(channel: paramiko.Channel) -> None:
            relay(channel, str(proxy))
            slots.release()

        def accept(channel: paramiko.Channel, *_: object) -> None:
            if slots.acquire(blocking=False):
                threading.Thread(target=serve, args=(channel,), daemon=True).start()
            else:
                channel.close()

        with self._calling():
            try:
                return self._link.request_port_forward("127.0.0.1", 0, accept)
            except paramiko.SSHException:
                return None

    def close(self) -> None:
        if self._link:
            self._link.close()

    def _own_key(self) -> paramiko.PKey | None:
        if not (path := self._login.key_file):
            return None
        try:
            return paramiko.PKey.from_path(path)
        except (OSError, ValueError, TypeError, paramiko.SSHException, paramiko.pkey.UnknownKeyType) as error:
            raise UsageError(
                f"Cannot use {path}. keyFile must be a private key with no passphrase."
            ) from error

    def _ask_for_the_pinned_kind(self, link: paramiko.Transport) -> None:
        options, words = (
            link.get_security_options(),
            (self._login.host_key or "").replace("ssh-rsa", "rsa-sha2-512").split(),
        )
        options.key_types = sorted(options.key_types, key=lambda kind: kind not in words)

    def _check(self, key: paramiko.PKey) -> None:
        if {key.get_base64(), key.fingerprint}.isdisjoint((self._login.host_key or "").split()):
            raise UsageError(
                f"The VM's host key is {key.fingerprint}, which is not the hostKey in config.json, "
                "so no login was "
                "sent. If you rebuilt the VM, put in the new one, as prepare.ps1 prints it."
            )

    @contextlib.contextmanager
    def _calling(self, size: int = 0) -> Iterator[None]:
        """Several of paramiko's calls wait for ever, and all of them end when the link is closed."""
        seconds = CALL_SECONDS + size / SLOWEST_BYTES_A_SECOND
        deadline = threading.Timer(seconds, self.close)
        deadline.daemon = True
        deadline.start()
        try:
            yield
        except (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError) as error:
            late = deadline.finished.is_set() and f"no answer in {seconds:.0f} s"
            cause = (
                late or getattr(error, "strerror", None) or one_line(str(error)) or "the connection closed"
            )
            raise Unreachable(cause) from error
        finally:
            deadline.cancel()
