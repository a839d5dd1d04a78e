"""Which labels mean production. Read generously: a miss would let a run write there unasked."""

import re
import unicodedata

_WORDS = (
    r"(?:prod|prd)(?:eu|us|uk|cn|env|db|app|api|site)?|production|live|golive|pro|online"
    r"|produktion|produktiv|productie|produccion|producao|produzione|produkcja|прод|продакшн|продакшен"
)
_PRODUCTION = re.compile(
    rf"(?<![a-zа-я])(?<!non[ _-])(?<!pre[ _-])(?:{_WORDS})(?![a-zа-я])"
    r"|(?<![非预預准準])(?:生产|生產|线上|線上|正式|现网|現網|本番|운영)"
)


def means_production(label: str) -> bool:
    """As in `prod-eu`, `euLive` and `PRD2`, but not `non-prod`, `preProd` or `delivery`."""
    bare = "".join(each for each in unicodedata.normalize("NFKD", label) if not unicodedata.combining(each))
    plain = unicodedata.normalize("NFC", bare)
    split = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", plain)
    return any(_PRODUCTION.search(reading.lower()) for reading in (plain, split))
