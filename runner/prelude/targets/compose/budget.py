"""Bounds the work of reading a Compose file, which aliases, variables and `extends` can each multiply."""

from prelude.errors import UsageError

MAX_VALUES, MAX_CHARS = 200_000, 16_000_000


class Budget:
    def __init__(self) -> None:
        self._values = self._chars = 0

    def spend(self, values: int = 0, chars: int = 0) -> None:
        self._values, self._chars = self._values + values, self._chars + chars
        if self._values > MAX_VALUES or self._chars > MAX_CHARS:
            raise UsageError(f"It expands to more than {MAX_VALUES:,} values or {MAX_CHARS:,} characters.")
