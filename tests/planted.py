"""Secrets of common shapes, and ordinary text. Each secret is put together, so that no scanner flags it."""

import base64
import random
import string
from dataclasses import dataclass

_random = random.Random(14)
LETTERS, UPPER, HEX = string.ascii_letters, string.ascii_uppercase + "234567", "0123456789abcdef"


@dataclass(frozen=True)
class Planted:
    name: str
    value: str
    """What must be found nowhere."""
    text: str
    """The value as a target would show it."""


def made(count, alphabet=LETTERS + string.digits):
    return "".join(_random.choices(alphabet, k=count - 2)) + ("7" + alphabet[0] if "7" in alphabet else "Qz")


def _issued(name, prefix, rest):
    return Planted(name, rest, prefix.replace("|", "") + rest)


def _labelled(name, form, value=None):
    value = value or made(11)
    return Planted(name, value, form.replace("|", "").replace("VALUE", value))


def _encoded(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


_EDGE = "-----{} RSA PRIV|ATE KEY-----"
SECRETS = [
    _issued("AWS key id", "AK|IA", made(16, UPPER)),
    _issued("GitHub token", "gh|p_", made(36)),
    _issued("GitHub token, cut short", "gh|o_", made(17)),
    _issued("GitHub fine-grained token", "github|_pat_", f"{made(22)}_{made(59)}"),
    _issued("GitLab token", "gl|pat-", made(20)),
    _issued("Stripe key", "sk|_live_", made(24)),
    _issued("Stripe webhook secret", "wh|sec_", made(32)),
    _issued("Slack token", "xo|xb-2048163264128-4096819216384-", made(24)),
    _issued("Slack webhook", "https://hooks.sl|ack.com/services/T04AB12CD/B05EF34GH/", made(24)),
    _issued("Google key", "AI|za", made(35)),
    _issued("Google OAuth token", "ya|29.", made(60)),
    _issued("OpenAI key", "sk|-proj-", made(48)),
    _issued("Anthropic key", "sk|-ant-api03-", made(93) + "AA"),
    _issued("Hugging Face token", "h|f_", made(34, LETTERS)),
    _issued("npm token", "np|m_", made(36)),
    _issued("PyPI token", "py|pi-AgEIcHlwaS5vcmc", made(70)),
    _issued("SendGrid key", "S|G.", f"{made(22)}.{made(43)}"),
    _issued("Twilio key", "S|K", made(32, HEX)),
    _issued("Shopify token", "shp|at_", made(32, HEX)),
    _issued("DigitalOcean token", "do|p_v1_", made(64, HEX)),
    _issued("Vault token", "hv|s.", made(95)),
    _issued("Azure client secret", "abc8|Q~", made(33)),
    _issued("JWT", _encoded('{"alg":"HS256"}') + "." + _encoded('{"sub":"12345"}') + ".", made(43)),
    _labelled("private key", f"{_EDGE.format('BEGIN')}\nVALUE\n{_EDGE.format('END')}", made(64)),
    _labelled("Django's key", "SECRET_|KEY=VALUE", f"{made(9)}#^(&{made(20)}"),
    _labelled("AWS secret", "AWS_SECRET_|ACCESS_KEY=VALUE", f"{made(14)}/{made(12)}+{made(12)}"),
    _labelled("YAML password", "pass|word: VALUE", "marmalade"),
    _labelled("JSON password", '{"db_pass|word": "VALUE"}', "plum orchard gate"),
    _labelled("Python dict", "{'client_sec|ret': 'VALUE'}"),
    _labelled("spaced assignment", 'api_|key = "VALUE"'),
    _labelled("environment", "export DB_|PASS=VALUE"),
    _labelled("named key", "MAILER_|KEY=VALUE"),
    _labelled("database URL", "postgres:|//shop:VALUE@db.example:5432/shop"),
    _labelled("connection string", "Server=db;User Id=sa;Pw|d=VALUE;"),
    _labelled("Azure storage", "AccountName=shop;Account|Key=VALUE", made(86) + "=="),
    _labelled("signed URL", "https://files.example/a.pdf?X-Amz-Sig|nature=VALUE&v=2", made(64, HEX)),
    _labelled("query", "/callback?access_|token=VALUE&state=1"),
    _labelled("bearer", "sent Authorization: Bear|er VALUE", made(24)),
    _labelled("basic", "Authorization: Bas|ic VALUE", _encoded("shop:" + made(10))),
    _labelled("cookie", "got Set-Coo|kie: s=VALUE; Path=/", made(6)),
    _labelled("XML", "<pass|word>VALUE</password>"),
    _labelled("debug page", "<td>EMAIL_HOST_PASS|WORD</td><td><pre>&#x27;VALUE&#x27;</pre></td>"),
    _labelled("hidden field", '<input type="hidden" name="csrf_to|ken" value="VALUE">'),
    _labelled("command line", "mysql -u root -|pVALUE shop"),
    _labelled("sentence", "the admin pass|word is VALUE"),
    _labelled("listed environment", "APP_SEC|RET=VALUE", f"{made(7)};{made(3)}&a={made(7)}"),
    _labelled("list", '{"api_|keys": ["first", "VALUE"]}'),
    _labelled("token in a URL", "https://VALUE@git.example/shop.git", made(32)),
    _issued("Telegram token", "1234567890:|AA", made(33)),
    _issued("password hash", "$2|b$12$", made(53)),
    _labelled("Chinese", "数据库密码：VALUE，请保密"),
    _labelled("German", "Pass|wort: VALUE"),
    _labelled("PHP constant", "define('DB_PASS|WORD', 'VALUE');"),
    _labelled("setter", 'source.setPass|word("VALUE")'),
    _labelled("sshpass", "ssh|pass -p VALUE ssh build"),
    _labelled("kubeconfig", "client-|key-data: VALUE", made(40)),
    _labelled("salt", "HASH_SA|LT=VALUE"),
    _labelled("OAuth code", "/callback?co|de=VALUE&state=1", made(24)),
    _issued("Alibaba Cloud key id", "LT|AI", made(20)),
    _issued("Tencent Cloud key id", "AK|ID", made(32)),
]

ORDINARY = [
    "order 8f14e45f-ceea-467f-a0e6-1c2d3b4a5e6f",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "etag d41d8cd98f00b204e9800998ecf8427e",
    "customer cus_NffrFeUfNV2Hib",
    "trace 01ARZ3NDEKTSV4RRFFQ69G5FAV",
    "The password must be at least 8 characters, and the token never expires.",
]
