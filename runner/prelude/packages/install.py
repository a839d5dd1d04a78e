"""Installs downloaded files onto an image, as a layer."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from prelude.images import sources
from prelude.packages.download import OUTPUT_BYTES, STEP_SECONDS, Download, Wanted
from prelude.packages.failures import cause, failure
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

    async def find(self, parent: str, wanted: Wanted, hashes: Mapping[Package, str]) -> str | None:
        """The id of the image that an earlier install of those files onto `parent` left."""
        return await self._images.find_layer(self._key(parent, wanted, hashes))

    async def build(self, parent: str, wanted: Wanted, download: Download) -> str:
        """The new image's id."""
        packages, output = (
            [*download.hashes, *(each.package for each in wanted.wheels)],
            Excerpt(OUTPUT_BYTES),
        )
        script = f'cd {FOLDER} && sh -eu install.sh "$@" && rm -rf {FOLDER}'
        specs = [f"{each.name}=={each.version}" for each in packages]
        layer = Layer(
            key=self._key(parent, wanted, download.hashes),
            folder=FOLDER,
            files={**download.files, SCRIPT.name: SCRIPT.read_bytes()},
            command=["/bin/sh", "-c", script, "sh", wanted.source, *specs],
            capabilities=CAPABILITIES[wanted.source],
            path=PATH,
        )
        try:
            return await self._images.add_layer(parent, layer, output, STEP_SECONDS)
        except LayerFailed as error:
            advice = f"It {error}. {cause(str(output)) or ''}".strip()
            found = Wanted(list(download.hashes), wanted.wheels)
            raise failure(f"Could not install {found}", str(output), advice) from None

    def _key(self, parent: str, wanted: Wanted, hashes: Mapping[Package, str]) -> str:
        # What a package needs is only as good as the source that it came from.
        mirror = (sources.pypi_mirror if wanted.source == "pypi" else sources.apt_mirror)(self._settings)
        files = {str(each): hashes[each] for each in hashes} | {
            each.file: each.sha256 for each in wanted.wheels
        }
        inputs = [parent, files, sources.without_passwords(mirror or ""), SCRIPT.read_text()]
        return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:32]
