"""An identity provider in a thread. It is strict about the client, and says whatever a test tells it to."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "alembic", "quokka_secret"
DISCOVERY = "/.well-known/openid-configuration"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "only"})


class IdentityProvider:
    def __init__(self):
        self.key = self.signing_key = new_key()
        self.codes, self.answers, self.before = {}, {}, {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider, self._server.handle_error = self, lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.metadata = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "jwks_uri": f"{self.url}/jwks",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "id_token_signing_alg_values_supported": ["ES256"],
        }
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def approve(self, leaving, sub="eve-1", email="eve@acme.com", **claims):
        """Given the page that leads here, return the callback's address. A claim that is None is left out."""
        address = leaving["Refresh"].removeprefix("0; url=")
        asked, code, now = dict(parse_qsl(urlsplit(address).query)), secrets.token_hex(), int(time.time())
        assert address.startswith(f"{self.url}/authorize?")
        assert asked["response_type"] == "code"
        assert asked["code_challenge_method"] == "S256"
        usual = {"iss": self.metadata["issuer"], "aud": CLIENT_ID, "iat": now, "exp": now + 60}
        usual |= {"nonce": asked["nonce"], "sub": sub, "email": email, "email_verified": True}
        self.codes[code] = asked, {key: value for key, value in (usual | claims).items() if value is not None}
        return f"{urlsplit(asked['redirect_uri']).path}?{urlencode({'code': code, 'state': asked['state']})}"

    def answer(self, path, form, authorization):
        self.before.get(path, lambda: None)()
        if path in self.answers:
            return self.answers[path]
        if path == "/token":
            return self._exchange(form, authorization)
        return 200, {DISCOVERY: self.metadata, "/jwks": {"keys": [self.key.as_dict(private=False)]}}[path]

    def _exchange(self, form, authorization):
        if self.metadata.get("token_endpoint_auth_methods_supported") == ["client_secret_post"]:
            client = f"{form.get('client_id')}:{form.get('client_secret')}"
        else:
            client = base64.b64decode(authorization.removeprefix("Basic ")).decode()
        if client != f"{CLIENT_ID}:{CLIENT_SECRET}":
            return 401, {"error": "invalid_client", "error_description": f"Who is {client}?"}
        asked, claims = self.codes.pop(form["code"], ({}, {}))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        given = challenge.decode().rstrip("="), form["redirect_uri"]
        if given != (asked.get("code_challenge"), asked.get("redirect_uri")):
            return 400, {"error": "invalid_grant", "error_description": f"No code {form['code']}"}
        id_token = jwt.encode({"alg": "ES256", "kid": "only"}, claims, self.signing_key)
        return 200, {"access_token": "access", "token_type": "Bearer", "id_token": id_token}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        status, body = self.server.provider.answer(self.path, form, self.headers.get("Authorization", ""))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


def who(response):
    """The name of the person whom that response's browser is signed in as, or None."""
    page = response.client.get("/account/")
    return page.context["person"].name if page.status_code == 200 else None
