"""The one rule for what no tool asks of data that is not its own, even where the scope allows the method.

Many sites delete, approve or sign out on a GET. The rule guesses that from the words in a path, a query
and a link's text. No I/O. Repro scripts carry this file, so it imports nothing of the toolkit.
"""

import re
from urllib.parse import parse_qsl, unquote

WHY = "by its name, it may change or remove data, or end the session"
STATIC = re.compile(r"\.(m?js|css|map|png|jpe?g|gif|ico|svg|webp|woff2?|ttf|pdf|zip|gz|mp[34])$", re.I)

# An action wherever it stands.
_ALWAYS = (
    r"\b(del|rm|\w*delete(?!d\b)\w*|\w*remove(?!d\b)\w*|destroy|drop|purge|flush|clear|empty|wipe|erase|trash"
    r"|discard|truncate|prune|reset|restart|reboot|shut ?down|stop|kill|terminate|abort|revoke|revert|undo"
    r"|roll ?back|restore|retire|cancel|disable|deactivate|suspend|uninstall|unsubscribe|unpublish|ban"
    r"|approve|reject|toggle|pay|refund|transfer|(log|sign) ?(me )?(out|off)|end session|disconnect"
    r"|(clear|purge|flush|reset)(?!ed|ing|ance|ly)\w+|(re)?(start|stop|kill)all"
    r"|löschen|entfernen|abmelden|stornieren|supprimer|effacer|annuler|d[ée]connexion|déconnecter|eliminar"
    r"|borrar|cancelar|salir|cerrar sesión|excluir|sair|elimina|esci|verwijderen|uitloggen"
    r"|удалить|отменить|выйти|выход)\b"
    r"|删除|刪除|移除|清空|重置|取消|退出|注销|登出|退订|批准|削除|ログアウト|삭제|로그아웃|🗑"
)
# A form may send these under `functional`, but a link must not.
_IN_A_LINK = (
    r"\b(enable|(re)?activate|accept|decline|deny|dismiss|publish|promote|demote|subscribe|(up|down)vote"
    r"|un(follow|like|lock|block|ban|pin|star|archive|assign|watch|mark|link|hide|mute|hold)"
    r"|reopen|resend|requeue"
    r"|regenerate|reindex|rebuild|impersonate|increment|decrement|add ?to ?(cart|basket|wishlist|favou?rites)"
    r"|mark( \w+){0,2} (as|read|unread|done|completed?|paid|seen|spam|shipped)|(archive|read|close) all)\b"
)
# A POST that names no object may reach all of them.
_IN_A_POST = r"\b(batch|bulk|all|update|set|rotate|password)\b"
# Also nouns or plain words, so they count only beside the id of an object, or as the value of `action=`.
_ON_AN_OBJECT = (
    r"archive|assign|block|claim|clone|close|complete|confirm|copy|done|down|duplicate|execute|expire|finish"
    r"|flag|follow|hide|join|kick|leave|like|lock|mark|merge|move|mute|pause|pin|renew|resolve|resume|retry"
    r"|run|send|ship|snooze|star|start|sync|trigger|up|verify|void|vote"
    r"|ack|acknowledge|escalate|hold|take"
)
_DRASTIC = re.compile(_ALWAYS)
_DRASTIC_LINK = re.compile(f"{_ALWAYS}|{_IN_A_LINK}")
_WHOLESALE = re.compile(_IN_A_POST)
_LEADING = re.compile(rf"({_ON_AN_OBJECT}|set)\b")
_AT_AN_END = re.compile(rf"^({_ON_AN_OBJECT}|set)\b|\b({_ON_AN_OBJECT})$")

# What only changes the view, and pages that are about an action.
_HARMLESS = re.compile(
    r"\b(toggle|clear|reset|close|hide)( \w+){0,3} (side ?bar|menu|nav\w*|panel|dropdown|theme|dark|light"
    r"|full ?screen|details|contents|filters?|search|sort\w*|selection|zoom|view)\b"
    r"|\b(side ?bar|menu|nav\w*|theme) toggle\b|\bdrop ?down\b|\b(sign|set|back|pop|look) up\b"
    r"|\b\w+ (policy|faq|guide|instructions)$"
)
_PREAMBLE = re.compile(r"^((click|tap) here to|please|yes) ")
_STYLING = re.compile(r"\S*(toggle|drop|clearfix|clear-both|disable|empty|reset)\S*", re.I)
_MOST_WORDS = 4  # a longer text is a title, which may be about anything

_COMMAND = re.compile(r"(\w+ )?(action|act|do|op|operation|cmd|command)")
_SHOWS = re.compile(
    r"view|show|display|read|get|list|index|browse|detail|info|search|diff|history|revision|raw|source|print"
    r"|export|download|edit|new|form|login|profile|help|tail"
)
_FREE_TEXT = re.compile(
    r"q|s|query|search\b.*|term|keywords?|tags?|label|category|name|title|sort\b.*|order\b.*"
    r"|next|from|redirect\b.*|return\b.*"
)
_FILTER = re.compile(r"(\w+ )?(status|state|filter|tab|folder)")
_PAGING = re.compile(r"(\w+ )?(p|page|size|limit|offset|start|skip|count|year|month|day|v|version)")
_ID_NAME = re.compile(r"\w?id|.* (ids?|pk|uuid)|ids|pk|uuid|token|nonce")
_ID = re.compile(r"\d+|(?=(\D*\d){2})[a-z0-9=]{16,}|[0-9a-f]{8}-[0-9a-f-]{27}|\{[^{}]+\}", re.I)
_DATE = re.compile(r"/(19|20)\d\d(/\d\d?){0,2}(?=/|$)")
_EXTENSION = re.compile(r"\.(php|aspx?|jsp|cgi|html?|json|do)$", re.I)
_MOST_REMEMBERED = 20_000


def words(text: str) -> str:
    """The words of a name or a sentence, in camel, snake or any other case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:500]).lower()
    return " ".join(re.findall(r"[^\W\d_]+|🗑", spaced))


def acts(url: str, *texts: str, hints: str = "", method: str = "GET", under: str = "") -> bool:
    """Whether asking for a URL, or using a control with these texts, may change data or end the session.

    `url` starts at its path, and is empty for a button. `hints` are the class names and handlers of a
    control. `under` is a start of the URL that is known to be harmless, such as the target's own path.
    """
    place, pairs = _split(url)
    verbs = _DRASTIC_LINK if url and method in ("GET", "HEAD") else _DRASTIC
    has_id = _has_id(place, pairs)
    if any(_says(text, verbs) or (has_id and _says(text, _LEADING, anywhere=False)) for text in texts):
        return True
    if _DRASTIC.search(_HARMLESS.sub("", words(_STYLING.sub("", hints)))):
        return True
    place, pairs = _split(url.removeprefix(under))
    if STATIC.search(place) and not pairs:
        return False
    segments = [_EXTENSION.sub("", each) for each in re.split(r"[/#;]", place) if not _ID.fullmatch(each)]
    return (
        any(_says(each, verbs) or (has_id and _says(each, _AT_AN_END)) for each in segments)
        or (method == "POST" and any(_says(each, _WHOLESALE) for each in segments))
        or (verbs is _DRASTIC_LINK and has_id and bool(re.search(r"/(cart|basket)/add\b", place)))
        or any(_pair_acts(words(name), value, verbs, has_id) for name, value in pairs)
    )


def kind_of(url: str) -> str:
    """What links share that differ only in their ids, such as `/index.php?action=delete&id={id}`."""
    place, pairs = _split(url)
    path = "/".join("{id}" if _ID.fullmatch(each) else each for each in place.split("/"))
    query = {
        f"{name}={value if re.fullmatch(r'[A-Za-z_/-]{0,24}', value) else '{id}'}" for name, value in pairs
    }
    return f"{path}?{'&'.join(sorted(query))}".removesuffix("?")[:300]


class ActionLinks:
    """Remembers the links whose text gave them away, since the next link there may be a bare icon."""

    def __init__(self, under: str = "") -> None:
        self._under = under
        self._urls: set[str] = set()
        self._kinds: set[str] = set()

    def note(self, url: str, *texts: str, hints: str = "") -> None:
        """Call this for every link of a page before asking about any."""
        if len(self._urls) < _MOST_REMEMBERED and acts(url, *texts, hints=hints, under=self._under):
            self._urls.add(url)
            self._kinds.add(kind_of(url))

    def covers(self, url: str, *texts: str, hints: str = "") -> bool:
        # A link with words of its own speaks for itself: one post may be called "Delete me".
        is_mute = not any(len(words(text)) > 1 for text in texts)
        if url in self._urls or (is_mute and kind_of(url) in self._kinds):
            return True
        return acts(url, *texts, hints=hints, under=self._under)


def _split(url: str) -> tuple[str, list[tuple[str, str]]]:
    """A script's route, after `#`, counts as a part of the path."""
    parts = [each.partition("?") for each in url.split("#", 1)]
    place = "#".join(unquote(path) for path, _, _ in parts)
    return place, [pair for _, _, query in parts for pair in parse_qsl(query, keep_blank_values=True)]


def _has_id(place: str, pairs: list[tuple[str, str]]) -> bool:
    segments = (each.partition(".")[0] for each in _DATE.sub("", place).split("/"))
    return any(map(_ID.fullmatch, segments)) or any(
        _ID_NAME.fullmatch(words(name)) or (_ID.fullmatch(value) and not _PAGING.fullmatch(words(name)))
        for name, value in pairs
    )


def _says(text: str, verbs: re.Pattern[str], anywhere: bool = True) -> bool:
    said = _HARMLESS.sub("", _PREAMBLE.sub("", words(text))).split()
    if len(said) <= _MOST_WORDS:
        return bool((verbs.search if anywhere else verbs.match)(" ".join(said)))
    is_sure = verbs in (_DRASTIC, _DRASTIC_LINK)
    return is_sure and bool(verbs.match(" ".join(said)) or verbs.match(said[-1]))


def _pair_acts(name: str, value: str, verbs: re.Pattern[str], has_id: bool) -> bool:
    if _FREE_TEXT.fullmatch(name) or (_FILTER.fullmatch(name) and not has_id):
        return False
    if name == "method" and value.upper() in ("POST", "PUT", "PATCH"):
        return True
    if _says(name, verbs):
        return True
    if _LEADING.fullmatch(name) and not _PAGING.fullmatch(name):
        # `?done=12` names an object and `/tickets/3?close` is a switch, but `?done=true` filters a list.
        return bool(_ID.fullmatch(value) and value not in ("0", "1")) or (has_id and value in ("", "1"))
    if _ID.fullmatch(value):
        return False
    if _COMMAND.fullmatch(name):
        # On an object, a command is taken for an action unless it is known to show something.
        is_unknown = has_id and re.fullmatch(r"[A-Za-z_-]{4,40}", value) and not _SHOWS.search(words(value))
        return bool(is_unknown) or _says(value, _AT_AN_END) or _says(value, verbs)
    return _says(value, verbs) or (has_id and bool(_LEADING.fullmatch(words(value))))
