"""Copies files into a service's container before it starts, as the user that it will run as."""

import contextlib
import io
import itertools
import re
import tarfile
import time
from collections.abc import Mapping

import docker

from prelude.sandbox.sandbox import File

PASSWD_CHUNKS, CHUNK_BYTES = 4, 64 * 1024


def put(api: docker.APIClient, container: str, files: Mapping[str, File | None]) -> None:
    """Anyone may write in the folders, since many images start as root and then become another user."""
    owner, buffer = _owner(api, container), io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, file in sorted(files.items()):
            member = tarfile.TarInfo(path.lstrip("/"))
            member.uid, member.mtime = owner, int(time.time())
            if file is None:
                member.type, member.mode = tarfile.DIRTYPE, 0o777
            else:
                member.size, member.mode = len(file.content), 0o755 if file.executable else 0o644
            archive.addfile(member, io.BytesIO(file.content) if file else None)
    api.put_archive(container, "/", buffer.getvalue())


def _owner(api: docker.APIClient, container: str) -> int:
    user = api.inspect_container(container)["Config"]["User"].partition(":")[0] or "0"
    if re.fullmatch("[0-9]{1,9}", user):
        return int(user)
    # With no such user, it is for the engine to refuse the start.
    with contextlib.suppress(docker.errors.NotFound):
        chunks, _ = api.get_archive(container, "/etc/passwd", CHUNK_BYTES)
        packed = b"".join(itertools.islice(chunks, PASSWD_CHUNKS))
        if line := re.search(rb"[\0\n]%s:[^:\n]*:([0-9]{1,9}):" % re.escape(user.encode()), packed):
            return int(line[1])
    return 0
