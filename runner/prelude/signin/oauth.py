"""Gets tokens from an OAuth2 or OpenID Connect provider, at the one URL that the scope names."""

import base64
import time
from collections.abc import Mapping
from urllib.parse import quote_plus

from oauthlib.oauth2 import WebApplicationClient
from oauthlib.oauth2.rfc6749.parameters import prepare_token_request

from prelude.errors import UsageError
from prelude.scope import Credential
from prelude.signin.attempts import Attempts, SignInFailed
from prelude.signin.client import Client, Reply
from prelude.signin.grant import Grant, Way, ways_to_send
from prelude.signin.store import Store, Stored
from prelude.signin.tokens import access_token, lifetime

_ERRORS = {
    *("invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "unauthorized_client"),
    *("unsupported_grant_type", "access_denied"),
}


class OAuthLogin:
    has_form = False

    def __init__(self, credential: Credential, secret: str, environ: Mapping[str, str], store: Store) -> None:
        assert credential.oauth
        self._credential, self._oauth, self._secret, self._store = credential, credential.oauth, secret, store
        self._client_secret = secret if self._oauth.grant == "client_credentials" else None
        if variable := self._oauth.client_secret:
            self._client_secret = environ.get(variable, "").rstrip("\r\n")
            if not self._client_secret:
                raise UsageError(f"The credential {credential.name} needs {variable}. Set it to its value.")
        self._in_body = False
        """Whether the provider wants the client's secret there, and not in a header."""
        self._refresh_token: str | None = None

    async def sign_in(self, client: Client, attempts: Attempts) -> Grant:
        try:
            return await self._renew(client)
        except SignInFailed as failure:
            if failure.kind == "refused":
                attempts.refused()
            raise

    def authorization(self, redirect: str, state: str) -> tuple[str, str]:
        """Where to send a person, and the PKCE verifier with which `redeem` takes their code."""
        oauth, client = self._oauth, WebApplicationClient(self._oauth.client_id or "")
        verifier = client.create_code_verifier(64)
        challenge = client.create_code_challenge(verifier, "S256")
        # The library takes only https, where the scope also allows loopback.
        stand_in = "https://authorize.invalid/"
        scopes = " ".join(oauth.scopes) or None
        fields = {name: str(value) for name, value in oauth.fields.items()}
        uri = client.prepare_request_uri(stand_in, redirect, scopes, state, challenge, "S256", **fields)
        url = oauth.authorize_url or ""
        return url + "?&"["?" in url] + uri.partition("?")[2], verifier

    async def redeem(self, client: Client, code: str, redirect: str, verifier: str) -> Grant:
        grant = await self._ask(
            client, "authorization_code", code=code, redirect_uri=redirect, code_verifier=verifier
        )
        if not self._refresh_token:
            raise SignInFailed('gave no refresh token. Add "offline_access" to its "scopes"')
        self._store.save(self._credential, Stored(refresh_token=self._refresh_token))
        return grant

    async def _renew(self, client: Client) -> Grant:
        oauth = self._oauth
        if oauth.grant in ("refresh_token", "authorization_code"):
            return await self._spend_the_lasting_token(client)
        if self._refresh_token:
            try:
                return await self._ask(client, "refresh_token", refresh_token=self._refresh_token)
            except SignInFailed as failure:
                if failure.kind == "outage":
                    raise
                self._refresh_token = None
        account = {"username": oauth.user, "password": self._secret} if oauth.user else {}
        return await self._ask(client, oauth.grant, **account)

    async def _spend_the_lasting_token(self, client: Client) -> Grant:
        """A provider may take each refresh token only once, so its successor is kept for later runs."""
        async with self._store.turn(self._credential, self._secret):
            stored = self._store.load(self._credential, self._secret)
            if not (token := (stored and stored.refresh_token) or self._secret):
                raise SignInFailed("has not been done")
            grant = await self._ask(client, "refresh_token", refresh_token=token)
            if self._refresh_token not in (None, token):
                self._store.save(self._credential, Stored(refresh_token=self._refresh_token), self._secret)
            return grant

    async def _ask(self, client: Client, grant_type: str, **given: str) -> Grant:
        reply = await self._post(client, grant_type, given)
        if self._client_secret and not self._in_body and _error(reply) == "invalid_client":
            self._in_body = True
            reply = await self._post(client, grant_type, given)
        send = self._credential.send
        token = access_token(reply.document, [], send.token or "access_token")
        if reply.status != 200 or not token:
            raise SignInFailed(f"answered {reply.status} {_error(reply) or 'with no token'}")
        if refresh := access_token(reply.document, [], "refresh_token"):
            self._refresh_token = refresh.value
        return Grant(
            token.value,
            ways_to_send(send, [Way()])[:1],
            lifetime=lifetime(token.value, reply.document, time.time()),
        )

    async def _post(self, client: Client, grant_type: str, given: Mapping[str, str]) -> Reply:
        oauth, headers = self._oauth, {"Content-Type": "application/x-www-form-urlencoded"}
        fields: dict[str, object] = {name: str(value) for name, value in oauth.fields.items()} | dict(given)
        if grant_type in ("password", "client_credentials"):
            fields["scope"] = list(oauth.scopes) or None
        if self._client_secret and not self._in_body:
            pair = f"{quote_plus(oauth.client_id or '')}:{quote_plus(self._client_secret)}"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        else:
            fields |= {"client_id": oauth.client_id, "client_secret": self._client_secret}
        body = prepare_token_request(grant_type, **fields)  # type: ignore[arg-type]
        return await client.post(self._credential.places[0], headers, body.encode())


def _error(reply: Reply) -> str | None:
    """Only the standard's own words, which cannot repeat a secret."""
    code = reply.document.get("error") if isinstance(reply.document, dict) else None
    return code if isinstance(code, str) and code in _ERRORS else None
