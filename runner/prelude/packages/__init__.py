"""Adds PyPI or Debian packages, or the user's own wheels, to an image.

Guarantees: packages are downloaded in an ordinary sandbox that has no workspace, holds no credential and
can only read the package sources. The host hashes each one's file, and that very file is what is built and
installed. They are installed in a container with no network at all, under the sandboxes' runtime and limits,
and what that changes becomes the new image.

`access` says what the sources are, `wheels` reads the user's own, `download` fetches, `ledger` remembers,
`install` installs, and `failures` says what went wrong.
"""

from prelude.packages.download import Download, Downloader, Wanted
from prelude.packages.install import Installer
from prelude.packages.ledger import Ledger
from prelude.packages.wheels import Wheel

__all__ = ["Download", "Downloader", "Installer", "Ledger", "Wanted", "Wheel"]
