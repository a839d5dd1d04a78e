"""Tells a word that was made up or generated from an ordinary one. No I/O."""

import re

Span = tuple[int, int]

# What follows "password:" or "token is" in a sentence, a schema or an error, and not in a leak.
_ORDINARY = frozenset(
    """
    a about absent accepted after all allowed already also always an and any anything are as at auto bad
    basic be bearer before blank bool boolean both but by can cannot case change changed check checked
    correct could deleted denied did different disabled do does each either empty enabled ensure enter
    error every expected expired expires fail failed false field for forbidden found from given good got has
    have hidden how if in include incorrect input insecure int integer invalid is it its just length
    long malformed masked max maximum may min minimum mismatch missing must need needed needs never new
    nil no none not nothing null number object of off ok omit on once one only optional or please plain
    plaintext present provided public read redacted rejected required requires reset revoked safe same
    secure see send sent set short should shown so some status still str string strong text than that
    the their then there these they this to too true try type unauthorized unchanged undefined unique
    unknown unset use used user users valid value visible was weak what when where whether which while will
    with without wrong yes you your
    """.split()  # noqa: SIM905
)
# Terms of the trade that mix letters and digits, and amounts such as 30s, 8-character or 2nd.
_TERM = re.compile(
    r"(?:(?:utf|ucs|base|sha|sha3|md|crc|aes|rsa|[hrep]s|ed|x|argon|pbkdf|oauth|saml|https?|html|ipv|tls|tlsv"
    r"|ssl|u?int|float|win|latin|iso|rfc|cve|cwe|uuid|uuidv|python|user|step|page|item|test|v|p|h|s|ec|f)"
    r"[-/]?[\d.-]+(?:id|url|i|d)?|[\d.,-]+(?:[a-z]{1,3}|-[a-z-]+)|[a-z]\d\d?[a-z])",
    re.I,
)
_LETTER, _DIGIT, _SIGN = re.compile("[A-Za-z]"), re.compile("[0-9]"), re.compile(r"\w[!#%*+@^~]|[!#*+@^~]\w")
_CAPITALS, _RUN = re.compile("[a-z][A-Z]"), re.compile("[A-Za-z0-9]+")


def is_ordinary(word: str) -> bool:
    return word.lower() in _ORDINARY


def is_made_up(word: str) -> bool:
    """Whether it mixes letters with digits or signs, as passwords and tokens do and words do not."""
    mixed = _LETTER.search(word) and (_DIGIT.search(word) or _SIGN.search(word))
    return bool(mixed) and not _TERM.fullmatch(word)


def looks_random(word: str) -> bool:
    """The same, or it changes case more often than a name in camelCase does."""
    return is_made_up(word) or len(_CAPITALS.findall(word)) * 6 > max(len(word), 6)


def has_random_run(text: str, least: int) -> bool:
    """Whether so many letters and digits in a row look random."""
    return any(len(run) >= least and looks_random(run) for run in _RUN.findall(text))
