"""`devices.android` in config.json."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from prelude import storage
from prelude.errors import UsageError
from prelude_adapters.confinement import Confinable


class AndroidConfig(Confinable):
    model_config = ConfigDict(str_strip_whitespace=True)

    backend: Literal["avd", "adb"] | None = None
    """By default `adb` where a serial is named."""
    sdk: Path | None = None
    avd: str | None = None
    boot_seconds: float = Field(300, gt=0, le=3600)
    emulator_args: tuple[str, ...] = ()
    serial: str | None = Field(None, pattern=r"^[!-~]{1,200}$")
    adb_port: int = Field(5037, ge=1, le=65535)
    physical: bool = False
    install_ca: bool = False
    uncontained: bool = False

    @model_validator(mode="after")
    def _names_one_device(self) -> Self:
        if self.backend == "adb" and not self.serial:
            raise ValueError("the backend `adb` needs the `serial` that `adb devices` shows")
        if self.serial and (self.avd or self.backend == "avd"):
            raise ValueError("give an `avd` to boot or the `serial` of a running device, not both")
        return self


def read_config(section: Mapping[str, Any]) -> AndroidConfig:
    try:
        return AndroidConfig.model_validate(section)
    except ValidationError as error:
        raise UsageError(f"devices.android in config.json: {storage.explain(error)}.") from error
