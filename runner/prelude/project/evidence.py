"""Files from sandboxes, named by their SHA-256, so that what is read is what was recorded."""

import hashlib

from prelude import storage
from prelude.errors import UsageError
from prelude.project.folder import Project

# The largest is a HAR: 200 bodies of 64 KB, in which a byte can take six.
MAX_BYTES = 128 * 1024 * 1024
PICTURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}


def keep(project: Project, content: bytes) -> str:
    digest = hashlib.sha256(content).hexdigest()
    storage.write_atomically(project.path("evidence", digest), content, storage.OWNER_ONLY)
    return digest


def picture_type(content: bytes) -> str | None:
    return next((name for magic, name in PICTURES.items() if content.startswith(magic)), None)


def fetch(project: Project, digest: str) -> bytes:
    path = project.path("evidence", digest)
    content = storage.read(path, MAX_BYTES)
    if hashlib.sha256(content).hexdigest() != digest:
        raise UsageError(f"The evidence {project.relative(path)} was changed after it was recorded.")
    return content
