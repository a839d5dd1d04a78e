"""Finds the values that a text itself calls secret: `password: x`, `API_KEY=x`, a cookie. No I/O.

A scanner cannot know these, since such a value has no form of its own. This file finds each label and
what follows it, and `mention` judges the pair. A pattern reads on past `REACH` only over what it takes,
so time grows linearly.
"""

import re
from collections.abc import Iterator

from prelude.project.redaction.mention import Form, Mention
from prelude.project.redaction.words import Span

REACH = 400

# All patterns read the text in lower case.
_KEYS = "api|access|private|secret|signing|encryption|master|license|account|app|auth|session|subscription"
_PASSWORDS = (
    "pass(?:wor[dt]|wd|phrase|code)|kennwort|contraseña|mot.de.passe|密码|密碼|口令|パスワード|пароль"
)
_LABEL = re.compile(
    rf"(?=[a-x密口令パп])(?:(?P<password>{_PASSWORDS})"
    rf"|(?P<token>(?:{_KEYS})[_ -]?key|secret|token|sess(?:ion)?[_-]?id|authorization|cookie|密钥|令牌)"
    r"|(?P<hint>session|credentials?|pass|pwd?|sid|jwt|otp|pin|auth|[cx]srf|key|sig(?:nature)?|bearer"
    r"|salt|pepper|hmac))"
    r"(?:[_-]?(?:key|base|hash|digest|value|data|confirm(?:ation)?|\d)){0,4}+"
    r"(?(hint)|(?P<more>s|(?:[_-][a-z\d]{1,20}){1,3}?(?![\w-]))??)(?![a-z_-])"
)
_QUOTED = (
    r"""(?:[bfru](?=["']))?(?:"(?P<double>(?:[^"\\\n]|\\.)++)|'(?P<single>(?:[^'\\\n]|\\.)++)"""
    r"|`(?P<ticked>[^`\n]++)(?=`)|[“‘「](?P<curled>[^”’」\n]++))"
)
_SCHEME = r"(?:(?:bearer|basic|token|negotiate|ntlm|api-?key|jwt|bot|ssws) +)?"
_END = r"""\s"'`<>;\u2e80-\uffef"""
# After & may come the next field of a query, and after a backslash the end of a line or a string.
_MORE = rf"""[^{_END}&\\]|&(?![\w.%\[\]-]{{1,40}}[=;])|\\(?![nrt"'\\])"""
_VALUE = rf"(?:{_QUOTED}|{_SCHEME}(?P<bare>[^{_END}&\\,(\[{{](?:{_MORE})*+))"
_TAGS = r"(?:\s*+<[^<>]{1,100}>){1,6}\s*+"
_PATTERNS: dict[Form, str] = {
    "paired": r"""["'](?:\s*+:\s*+\{|,|[^<>\n,{}]{0,60}?)\s*+["']?\b(?:value|content)["']?\s?[=:]\s?"""
    + _QUOTED,
    "called": r"""(?:\(|["'], ?)""" + _QUOTED + r"""(?=["']\s?\))""",
    "several": r"""["']?\s?[:=]\s?\[\s*+["'](?P<items>[^\]"']++(?:["'],\s*+["'][^\]"']++)*+)""",
    "phrase": r": (?P<words>[a-z]++(?: [a-z]++){1,7})(?=\r?\n|\Z)",
    "assigned": r"""(?:["'`]\]?|\]|\*\*)?[ \t]*+(?:=>|:=|=(?!=))(?:[ \t]++(?![\w.-]+=[^=\s]))?""" + _VALUE,
    "listed": rf"""(?:["'`]|\*\*)?[ \t]*+[:：](?!:)(?:\*\*(?= ))?(?:{_TAGS}|[ \t]*+){_VALUE}""",
    "tagged": rf"""(?:>|(?=</t[dh]>|</dt>){_TAGS}){_VALUE}(?=["']?\s*+<)""",
    "spoken": r"(?:(?: (?:for|of) (?:the )?[\w@.-]{1,40})?"
    r"(?: is| was| to| of| \|)?(?::\s++|[ \t]++)|[是为] ?)" + _VALUE,
}
_FORMS = {form: re.compile(pattern) for form, pattern in _PATTERNS.items()}
# In a listing of the environment nothing is quoted or escaped, so a value ends only with its word.
_REST_OF_WORD = re.compile(r"""(?:(?!</|<br|&(?:quot|lt|#\w+);|\\[nrt"'\\]|[;,.)]+(?:\s|$))[^\s"'`])*+""")
_COOKIES = re.compile(r"""["']?\s?[:=,]\s?\[?["']?""")
_COOKIE = re.compile(
    r" ?(?:secure|httponly|partitioned|(?:path|domain|expires|max-age|samesite|priority)=[^;\n]{0,100});"
    r"""| ?(?!(?:path|domain|expires|max-age|samesite|priority)=)[^\s=;"',]{1,100}="""
    r"""(?P<value>"[^"\s]{1,4096}"|[^\s;"'<]*+);?"""
)
_PLACED = {
    "@": re.compile(r"""://[^\s/:@"']{0,256}:(?P<secret>[^\s/"'<>]{1,256})(?=@)"""),
    "curl ": re.compile(r"""\s(?:-u|--user)[ =]?["']?[^\s:"']{1,100}:(?P<secret>[^\s"']++)"""),
    "mysql": re.compile(r"""mysql[^\n]{0,100}? -p["']?(?P<secret>[^\s"']++)"""),
    "sshpass": re.compile(r"""sshpass -p ?["']?(?P<secret>[^\s"']++)"""),
    "state=": re.compile(
        r"[?&]code=(?P<secret>[\w.%/-]{12,2000}+)(?=&(?:amp;)?(?:state|scope|session_state)=)"
    ),
    "identified by": re.compile(r"identified by '(?P<secret>[^'\n]++)"),
    "digest ": re.compile(r'\bresponse="(?P<secret>[0-9a-f]{32,64})'),
}
# A placeholder, a variable that a script reads, or a mask is no secret, and tells the reader something.
_HARMLESS = re.compile(
    r"(?:\w+ )?(?:prelude-\w+-placeholder\S{0,2}|\$(?-i:[A-Z_][A-Z0-9_]*|[A-Za-z_]+\d?)|\$?\{[\w(].*|\$\(.*"
    r"|%(?:\(\w+\))?s|<[\w -]+>|\[redacted\]|x{3,})|(?:bearer|basic|token) ?|[\W_]*",
    re.I,
)
_PUNCTUATION = ".,:)]}?"


def find(text: str) -> Iterator[Span]:
    # Only this letter is longer in lower case.
    lower = text.replace("İ", "I").lower()
    for needed, pattern in _PLACED.items():
        if needed in lower:
            spans = (each.span("secret") for each in pattern.finditer(lower))
            yield from (span for span in spans if not _HARMLESS.fullmatch(text, *span))
    at = 0
    while label := _LABEL.search(lower, at):
        at = label.end()
        for span in _cookies(lower, label) or _value(text, lower, label):
            at = span[1]
            if not _HARMLESS.fullmatch(text, *span):
                yield span


def _cookies(lower: str, label: re.Match[str]) -> list[Span]:
    if label[0] != "cookie" or not (start := _COOKIES.match(lower, label.end())):
        return []
    spans, at = [], start.end()
    while cookie := _COOKIE.match(lower, at):
        spans += [cookie.span("value")] if cookie["value"] is not None else []
        if not cookie[0].endswith(";"):
            break
        at = cookie.end()
    return spans


def _value(text: str, lower: str, label: re.Match[str]) -> list[Span]:
    start, end = label.span()
    # A short label is often the end of another word, as in "bypass" and "monkey".
    if (
        label["hint"]
        and start
        and text[start - 1].isalpha()
        and not text[start - 1 : start + 1][::-1].istitle()
    ):
        return []
    for form, pattern in _FORMS.items():
        if match := pattern.match(lower, end, end + REACH):
            first, last = _span(match)
            mention = Mention(
                label=label["password"] or label["token"] or label["hint"],
                strength="password" if label["password"] else "token" if label["token"] else "hint",
                before=text[max(start - 40, 0) : start],
                written=text[start:end],
                more=label["more"] or "",
                form=form,
                value=text[first:last],
                quoted=match.lastgroup != "bare",
                after=text[last : last + 20],
            )
            if mention.is_secret:
                first, last = _span(pattern.match(lower, end) or match)
                if first == end + 1 and mention.is_variable and not _HARMLESS.fullmatch(text, first, last):
                    last = rest.end() if (rest := _REST_OF_WORD.match(lower, last)) else last
                return [(first, last)]
            if form != "phrase":
                break
    return []


def _span(match: re.Match[str]) -> Span:
    start, end = match.span(match.lastgroup or 0)
    return (
        (start, start + len(match["bare"].rstrip(_PUNCTUATION)))
        if match.lastgroup == "bare"
        else (start, end)
    )
