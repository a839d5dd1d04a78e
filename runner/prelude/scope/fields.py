"""The kinds of field that the parts of a scope, and a policy, are made of."""

import re
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self
from urllib.parse import parse_qs

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from prelude.scope.paths import read_path
from prelude.scope.pattern import parse_pattern
from prelude.scope.url import Url, parse_url


def unknown(kind: str, word: str, known: Collection[str]) -> ValueError:
    nearest = get_close_matches(word[:60].lower(), known, n=1)
    advice = f'did you mean "{nearest[0]}"?' if nearest else f"expected one of {', '.join(known)}"
    return ValueError(f"unknown {kind} {word[:60]!r}; {advice}")


def read_by(parse: Callable[[str], object]) -> AfterValidator:
    """Keeps text as the person wrote it, once it is known to parse."""

    def check(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(check)


def _web_pattern(text: str) -> None:
    if parse_pattern(text).scheme == "tcp":
        raise ValueError("a tcp:// connection cannot be inspected, so it can only be a target")


def plain_url(text: str) -> None:
    url = parse_url(text)
    if url.scheme == "tcp" or "*" in url.path or read_path(url.path) is None:
        raise ValueError("expected one http or https URL with a plain path")


def leads_to(url: Url, place: Url) -> bool:
    """Whether a request goes to the one handler that a `plain_url` names."""
    if (url.host, url.port, url.scheme) != (place.host, place.port, place.scheme):
        return False
    # The query can choose the handler, as in `/index.php?action=login`.
    declared, sent = (parse_qs(each.query, keep_blank_values=True) for each in (place, url))
    return read_path(url.path) == read_path(place.path) and declared.items() <= sent.items()


def _variable(name: str) -> None:
    if not re.fullmatch(r"PRELUDE_SECRET_[A-Z][A-Z0-9_]*", name):
        raise ValueError("expected the name of a variable, such as PRELUDE_SECRET_SHOP, and never its value")


Text = Annotated[str, StringConstraints(strict=True, strip_whitespace=True, min_length=1, max_length=2048)]
Rate = Annotated[int, Field(strict=True, ge=1, le=1_000_000)]
WebPattern = Annotated[Text, read_by(_web_pattern)]
PlainUrl = Annotated[Text, read_by(plain_url)]
Variable = Annotated[Text, read_by(_variable)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _know_every_key(cls, data: object) -> object:
        if not isinstance(data, dict | cls):
            raise ValueError('expected an object, {"key": value}')
        for key in data if isinstance(data, dict) else ():
            if key not in cls.__pydantic_fields__ and key != "$schema":
                known = [field.alias or name for name, field in cls.__pydantic_fields__.items()]
                raise unknown("key", str(key), known)
        return data

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Validates anew, since a plain copy would keep rules that were compiled from the old fields."""
        return self.model_validate({**self.model_dump(exclude_defaults=True), **(update or {})})
