"""The server that requests go to, and the key for it."""

import re
import ssl

import httpx2

from prelude.egress.corporate import CorporateProxy
from prelude.errors import UsageError
from prelude.gateway.prices import TARIFFS, tariff_for
from prelude.scope import is_loopback
from prelude.settings import Settings
from prelude.text import one_line

DEFAULT_BASE_URL = "https://api.anthropic.com"
API_VERSION = "2023-06-01"
# A local model on a CPU can take minutes over a prompt before it says a word.
TIMEOUT = httpx2.Timeout(900, connect=30)
# A shorter key is a stand-in for a local server, and may be an ordinary word.
SHORTEST_SECRET = 16


class Upstream:
    def __init__(self, settings: Settings) -> None:
        self._key = settings.environ.get("ANTHROPIC_API_KEY", "").strip()
        if not self._key:
            raise UsageError("Set ANTHROPIC_API_KEY to use a model. A local server takes any value.")
        if not re.fullmatch(r"[!-~]+", self._key):
            raise UsageError("ANTHROPIC_API_KEY holds a space or a character that no key has. Copy it again.")
        self.url = _messages_url(settings.environ.get("ANTHROPIC_BASE_URL", "").strip() or DEFAULT_BASE_URL)
        settings.policy.require_model_server(str(self.url).removesuffix("/messages"))
        if self.url.scheme == "http" and not is_loopback(self.url.host) and self._key.startswith("sk-ant-"):
            raise UsageError(
                "ANTHROPIC_BASE_URL is plain HTTP to another machine, which would expose the key. "
                "Use https, or set ANTHROPIC_API_KEY to a stand-in."
            )
        self._proxy = None
        proxy = CorporateProxy.configured(settings).get(self.url.scheme)
        if proxy and not proxy.bypasses(self.url.host):
            if refused := settings.policy.judge_proxy(proxy.url):
                raise UsageError(refused.reason)
            login = {name.decode(): value.decode() for name, value in proxy.login}
            self._proxy = httpx2.Proxy(f"http://{proxy.url.authority}", headers=login)
        try:
            self._tls = ssl.create_default_context(cafile=settings.environ.get("SSL_CERT_FILE") or None)
        except OSError as error:
            raise UsageError(f"SSL_CERT_FILE names no file of certificates: {error.strerror}.") from error

    def client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers={
                "Authorization": f"Bearer {self._key}",
                "Anthropic-Version": API_VERSION,
                "Content-Type": "application/json",
                "Accept-Encoding": "identity",
                "User-Agent": "prelude",
            },
            proxy=self._proxy,
            verify=self._tls,
            timeout=TIMEOUT,
            follow_redirects=False,
            trust_env=False,
        )

    def without_key(self, data: bytes) -> bytes:
        """Some servers quote a key when they reject it."""
        return data.replace(self._key.encode(), b"[key]") if len(self._key) >= SHORTEST_SECRET else data


def check_model(settings: Settings, model: str, max_tokens: int | None) -> None:
    """Raises `UsageError` unless the model can be used, and its use can be capped. Sends nothing."""
    Upstream(settings)
    check_capped(settings, model, max_tokens)


def check_capped(settings: Settings, model: str, max_tokens: int | None) -> None:
    if max_tokens is None and tariff_for(model, settings.config) is None:
        raise UsageError(
            f"No price is known for the model '{one_line(model, 80)}', so --max-cost cannot hold it. "
            "Give --max-tokens, or add it to `prices` in config.json. "
            f"Prices are known for {', '.join(TARIFFS | settings.config.prices)}."
        )


def _messages_url(base: str) -> httpx2.URL:
    # The value may hold a password, so it is not shown.
    wrong = UsageError(
        "ANTHROPIC_BASE_URL must be like https://host or http://localhost:8080, with no login and no query."
    )
    try:
        url = httpx2.URL(base)
    except httpx2.InvalidURL:
        raise wrong from None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise wrong
    if not 0 < (url.port or 1) < 65536:
        raise wrong
    # Local servers print their address with `/v1` on it.
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/v1") + "/v1/messages")
