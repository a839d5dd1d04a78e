"""Gives a device placeholders that cannot be guessed, since other apps on it can reach its proxy too.

Scripts go on using the usual ones, which are exchanged on the way to the device and back.
"""

import base64
from collections.abc import Mapping
from typing import Any

from prelude.device.requests import Asked
from prelude.egress import Vault
from prelude.egress.credentials import unguessable_ending
from prelude.job.job import Job


class DevicePlaceholders:
    def __init__(self, job: Job) -> None:
        self._job, self._ending = job, unguessable_ending()
        self._vaults: dict[Vault, Vault] = {}

    @property
    def vault(self) -> Vault:
        """For the scope now in force."""
        egress = self._job.egress
        if egress.vault not in self._vaults:
            self._vaults[egress.vault] = egress.vault.twin(self._ending)
        return self._vaults[egress.vault]

    def for_device(self, asked: Asked) -> Asked:
        return asked.model_copy(update=_exchange(dict(asked), self._pairs()))

    def for_sandbox(self, result: object) -> Any:
        return _exchange(result, {own: usual for usual, own in self._pairs().items()})

    def file_for_sandbox(self, encoded: str) -> str:
        return base64.b64encode(self.for_sandbox(base64.b64decode(encoded))).decode()

    def _pairs(self) -> dict[str, str]:
        usual = self._job.egress.vault.environment
        return {usual[name]: own for name, own in self.vault.environment.items() if usual[name] != own}


def _exchange(value: Any, pairs: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _exchange(each, pairs) for key, each in value.items()}
    if isinstance(value, list):
        return [_exchange(each, pairs) for each in value]
    for old, new in pairs.items():
        if isinstance(value, str):
            value = value.replace(old, new)
        elif isinstance(value, bytes):
            value = value.replace(old.encode(), new.encode())
    return value
