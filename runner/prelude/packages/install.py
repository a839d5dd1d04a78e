"""Installs downloaded files onto an image, as a layer."""

import hashlib
import json
from pathlib import Path

from prelude.images import sources
from prelude.packages.download import STEP_SECONDS, Download
from prelude.packages.output import failure
from prelude.sandbox import Excerpt, ImageStore, Layer, LayerFailed
from prelude.scope import Package
from prelude.settings import Settings

SCRIPT = Path(__file__).with_name("install.sh")
FOLDER = "/run/prelude-install"
PATH = "/opt/packages/commands", "/opt/packages/bin:/usr/games"

# What dpkg needs to give files to other users. A wheel's files are all root's.
CAPABILITIES = {"pypi": [], "apt": ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETGID", "SETUID"]}


class Installer:
    def __init__(self, images: ImageStore, settings: Settings) -> None:
        self._images, self._settings = images, settings

    async def find(self, parent: str, package: Package, sha256: str) -> str | None:
        """The id of the image that an earlier install of that file onto `parent` left."""
        return await self._images.find_layer(self._key(parent, package, sha256))

    async def build(self, parent: str, download: Download) -> str:
        """The new image's id."""
        package, output = download.package, Excerpt(8000)
        script = f'cd {FOLDER} && sh -eu install.sh "$@" && rm -rf {FOLDER}'
        layer = Layer(
            key=self._key(parent, package, download.sha256),
            folder=FOLDER,
            files={**download.files, SCRIPT.name: SCRIPT.read_bytes()},
            command=["/bin/sh", "-c", script, "sh", package.source, package.name, package.version or ""],
            capabilities=CAPABILITIES[package.source],
            path=PATH,
        )
        try:
            return await self._images.add_layer(parent, layer, output, STEP_SECONDS)
        except LayerFailed as error:
            raise failure(f"Could not install {package}", str(output), f"It {error}.") from None

    def _key(self, parent: str, package: Package, sha256: str) -> str:
        # What a package needs is only as good as the source that it came from.
        mirror = (sources.pypi_mirror if package.source == "pypi" else sources.apt_mirror)(self._settings)
        inputs = [parent, str(package), sha256, sources.without_passwords(mirror or ""), SCRIPT.read_text()]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:32]
