"""What the words of a heading or a comment say about testing. Words that are not known never permit."""

import re
import unicodedata
from typing import Literal

Meaning = Literal["forbids", "permits", "sorts", "doubtful", "unknown"]
"""One that `sorts` only names a kind of asset. A `doubtful` one may limit testing, in no clear way."""

_ACT = (
    r"(?:(?:pen ?test|test|scan|touch|attack|prob[ei]|target|includ|fuzz|crawl|assess|access|hack)\w*"
    r"|hit|run|used?|go)"
)
_NOT = r"(?:do ?nt|do not|(?:must|should|can|may|shall|will) ?no?t|cant|never|not|no|no longer|non|un)"
_FORBIDS = re.compile(
    rf"\b(?:{_NOT} (?:(?:to|be|for|ever|ok|safe|under|further|more) ){{0,3}}{_ACT}"
    rf"|{_NOT} ?(?:yet |currently )?(?:allowed|permitted|authori[sz]ed|approved|eligible|covered|ours)"
    r"|(?:out|outside|beyond|removed from|not (?:\w+ )?(?:in|within|part of))(?: of)?(?: the| our)? scope\w*"
    r"|(?:non?|de|un|off) ?scoped?|outofscope|oos|dnt|exclu[ds](?!ive)\w+|except\w*|exempt\w*|ineligible"
    r"|off ?limits?|out of bounds|hands off|(?:keep|stay|steer) (?:out|off|away|clear)"
    r"|(?:leave|left) (?:\w+ ){0,2}alone|untouch\w+|unsafe to \w+|off the table|embargo\w*|tab(?:oo|u)"
    r"|forbidden|prohibited|banned|barred|blocked|denied|deny|disallow\w*|restricted"
    r"|(?:black|block|deny) ?list\w*|skip\w*|ignor\w+|avoid\w*|omit\w*|not owned|do ?no?t own"
    r"|nicht (?:\w+ ){0,2}(?:test|scan|getestet|erlaubt|scope|umfang)\w*|verboten|ausgeschlossen\w*|ausnahmen"
    r"|ausserhalb|ne pas \w+|hors (?:du )?(?:perimetre|champ|scope|limites?)|interdit\w*|exclue?s?"
    r"|no (?:probar|escanear|tocar)|fuera del? (?:alcance|ambito)|prohibid\w+|excluid\w+"
    r"|nao (?:test|escane)\w+|fora d[eo] (?:escopo|ambito)|proibid\w+|fuori (?:dal\w* )?(?:ambito|perimetro)"
    r"|vietat\w+|esclus[aeio]\w*|niet testen|buiten (?:de )?scope|verboden|uitgesloten"
    r"|не (?:тестир|сканир|трога)\w+|запрещ\w+|исключ\w+|вне (?:области|скоупа|рамок))\b"
    r"|禁止|严禁|嚴禁|禁测|禁測|勿|不要|不得|不可|不能|不准|不许|不許|不允|不测|不測|不扫|不掃|别测|别扫|别碰|无需|無需"
    r"|不在.{0,8}[范範]|[非出].{0,4}[范範][围圍]|[范範][围圍]之?外|排除|除外|黑名[单單]|[未非]授[权權]|不包[含括]|忽略|跳[过過]"
    r"|対象外|範囲外|スコープ外|しないで|금지|제외|범위 ?[외밖]"
)
_PERMITS = re.compile(
    r"\b(?:(?:in|within|inside) ?(?:the )?scope|included|^includes?$|inclusions?|allow(?:ed| ?list)?"
    r"|white ?list|permitted|authori[sz]ed|approved|eligible|(?:ok|okay|safe|free) to test|may be tested)\b"
    r"|[范範][围圍]之?[内內]|[允准][许許]|可以?[测測]|授[权權]|白名[单單]"
)
# These permit only when they stand alone, as they are also in "Do not test / the following targets".
_TARGETS = re.compile(r"\b(?:targets?|scope|to (?:be )?test(?:ed)?)\b|[范範][围圍]|目[标標]|対象")
_ASSETS = re.compile(
    r"\b(?:(?:web ?site|site|host ?name|host|(?:sub ?)?domain|wildcard|url|api|app|application|server|service"
    r"|endpoint|asset|system|network|subnet|range|cidr|ip|environment|name)s?|address(?:es)?"
    r"|web|mobile|android|ios|ipv[46]|staging|dev|development|qa|uat|sandbox)\b"
    r"|域名|网站|網站|主机|主機|地址|接口|应用|應用|资产|資產|系统|系統|服务器|网段"
)
_FILLERS = re.compile(
    r"\b(?:the|these|this|it|our|all|and|for|of|is|are|list|following|below|main|primary|core|please|test(?:ing)?"
    r"|\d+)\b|[测測][试試]|以下|如下|列表|清[单單]|[的请請]"
)
_DOUBTS = re.compile(
    r"\b(?:no|not|non|never|none|nothing|(?:is|are|was|were|do|does|wo)nt|cannot|without|unless|until"
    r"|but|out|off|leave|stop|ask|permission|approval|consent|careful\w*|caution|warning|danger\w*|fragile"
    r"|sensitive|(?:third|3rd) part\w+|vendors?|partners?|suppliers?|owned|belongs?|theirs?|refrain|abstain"
    r"|(?:some|any)(?:one|body) else\w*|pending|later|next|future|spare|deprecated|decommissioned"
    r"|only (?:with|if|after|when|during|by|on|from|between)"
    r"|former\w*|previous\w*|removed|retired|frozen|freeze|hold|tbd|maybe|unsure|unconfirmed|illegal"
    r"|own|lacks?|unsafe|risky|disabled|suspended|paused|quarantined|revoked|expired|withdrawn|sin|sans|ohne"
    r"|nicht|keine?|niet|geen|pas|nao|nunca|nie|ikke|inte|ej|не|нельзя)\b|[不别別未非无無慎]|第三方"
    r"|[\u26a0\u26d4\u274c\U0001f6ab\U0001f6d1]"
)
_PRODUCTS = re.compile(r"\b(?:android|ios|iphone|ipad|windows|macos|linux|app|extension|firmware|sdk)\b")
# Many lists open by explaining their own syntax.
_ON_SYNTAX = re.compile(r"\b(?:lines|comments)(?: \w+){0,8} (?:are|will be) (?:ignored|skipped)\b")
_REMARK = re.compile(
    r"\b(?:(?:export|generat|creat|updat|edit|add|copi|compil|maintain|review|sort)ed|written|taken from"
    r"|source|author|version|copyright|one (?:\w+ )?(?:per|a) line)\b"
)
_ABOVE = re.compile(r"\b(?:above|preceding)\b|以上|上述|上面")


def meaning(text: str) -> Meaning:
    """`text` holds no host."""
    words = _ON_SYNTAX.sub("a remark", _plain(text))
    rest = _FORBIDS.sub(" ", words)
    if rest != words:
        return "doubtful" if _PERMITS.search(rest) or _ABOVE.search(rest) else "forbids"
    if _DOUBTS.search(words):
        return "doubtful"
    if _without(words, _PERMITS, _TARGETS, _ASSETS, _FILLERS):
        return "unknown"
    if _PERMITS.search(words) or _TARGETS.fullmatch(words):
        return "permits"
    return "sorts" if names_assets(text) else "unknown"


def opens_by_permitting(text: str) -> bool:
    """As "In scope for the March audit" does. That is too little to end a list of exclusions."""
    return meaning(text) == "unknown" and bool(_PERMITS.match(_plain(text)))


def forbids(text: str) -> bool:
    return bool(_FORBIDS.search(_plain(text)))


def only_forbids(text: str) -> bool:
    """As "Please do not test this host" does, and "Do not test the checkout" does not."""
    return forbids(text) and not _without(_plain(text), _FORBIDS, _TARGETS, _ASSETS, _FILLERS)


def names_assets(text: str) -> bool:
    return bool(_ASSETS.search(words := _plain(text)) or _TARGETS.search(words))


def is_remark(text: str) -> bool:
    """As "exported on Monday" is, which speaks of the file and not of its hosts."""
    return bool(_REMARK.search(words := _plain(text)) or _ON_SYNTAX.search(words))


def names_a_product(text: str) -> bool:
    """As "Shop for iOS" does, which stands among the hosts of many lists."""
    return bool(_PRODUCTS.search(_plain(text)))


def _without(words: str, *known: re.Pattern[str]) -> str:
    for pattern in known:
        words = pattern.sub(" ", words)
    return words.strip()


def _plain(text: str) -> str:
    """Words in lower case with single spaces, without apostrophes or the accents of Latin letters."""
    bare = re.sub(r"(?<=[a-z])[\u0300-\u036f]+|['\u2019]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(
        re.findall(r"[^\W_]+|[\u26a0\u26d4\u274c\U0001f6ab\U0001f6d1]", unicodedata.normalize("NFC", bare))
    )
