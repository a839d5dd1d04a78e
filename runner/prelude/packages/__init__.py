"""Adds a PyPI or Debian package to an image.

Guarantees: a package is downloaded in an ordinary sandbox that has no workspace, holds no credential and
can only read the package sources. The host hashes the file, and that very file is what is built and
installed. It is installed in a container with no network at all, under the sandboxes' runtime and limits,
and what it changes becomes the new image.

`access` says what the sources are, `download` fetches, `ledger` remembers, and `install` installs.
"""

from prelude.packages.download import Download, Downloader
from prelude.packages.install import Installer
from prelude.packages.ledger import Ledger

__all__ = ["Download", "Downloader", "Installer", "Ledger"]
