"""What a name says of its value: `DB_PASSWORD` holds a password, and `PASSWORD_HASHERS` is only about them."""

import re
from enum import Enum, auto

from alembic_client.memo import by_word


class Holds(Enum):
    NOTHING = auto()
    PASSWORD = auto()
    SECRET = auto()
    MAYBE_PASSWORD = auto()
    """Its value must look like one."""
    MAYBE_KEY = auto()
    """Its value must look random."""


HINTS = "pass|pw|senha|secret|token|cred|key|auth|salt|psk|_pat|pepper|mnemonic|seed"
_PASSWORD = re.compile(
    r"\w*(?:password|passwd|passphrase|passwort)|senha|pwd|pw|pass|passcode|psk|mnemonic"
    r"|(?:db|pg|ssh|sql|ftp|smtp|admin|root|user|store|key|require|bind|auth)(?:pass|pwd?)"
)
_SECRET = re.compile(r"\w*(?:token|secret|apikey|accesskey|secretkey|privatekey)|credentials?|creds")
_KINDS_OF_KEY = re.compile(
    r"api|access|account|app|application|auth|client|private|secret|signing|encryption|licen[sc]e|master|subscription"
    r"|preshared|shared|admin|service|role|hmac|jwt|aes|write|deploy|functions"
)
OTHER_KEYS = (
    r"public|pub|publishable|site|cache|sort|primary|foreign|partition|idempotency|object|storage|host|row|lookup"
    r"|routing|unique|dedup\w*|hash|query|redis|s3|file|gpg|issue|project|map|dict|source|lock|message|composite|index"
)
_QUALIFIER = re.compile(
    r"v|prod|production|dev|development|staging|stage|test|qa|local|live|old|new|current|default|value|data|b|base|hex"
    r"|raw|plain|plaintext|str|string|confirm|confirmation|again"
)
_OTHER_MEANING = re.compile(
    r"(?:^| )(?:(?:max|min|num|skip|render|tests?|first|second|single|multi|proxy|fastcgi"
    r"|uwsgi|grpc|has|is|use|existing"
    r"|page|next|continuation|cancel|cancellation|sync|eos|bos|pad|unk|design|unexpected) (?:pass|token|secret)"
    r"|(?:has|is|use|requires?|show|hide|allow|enable|ask|forgot|forget|change|invalid|wrong"
    r"|missing|no|using) password)$"
)
_ABOUT = re.compile(
    r"(?:file|path|dir|url|uri|endpoint|name|ref|id|type|length|len|count|limit|size|ttl|expiry|lifetime"
    r"|timeout|field|label|hint|policy|regex|pattern|env|var|header|prefix|hash|rate|usage|budget|index"
    r"|error|message|reset|text|form|class|hasher|validator|algorithm|alg|region|arn|address|version|bucket"
    r"|project|account|fingerprint|strategy|scheme|method|mode|format|level|rule|engine|driver|store|source"
    r"|placeholder|title|selector|user|username|charset|strength|entropy|complexity|digest|at|input|email|host|model"
    r"|encoder|encoding|provider|backend|tenant|sha|commit)s?"
)


@by_word
def classify_name(name: str) -> Holds:
    words = re.findall(
        r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).lower()
    )
    while words[1:] and _QUALIFIER.fullmatch(words[-1]):
        words.pop()
    if not words or _OTHER_MEANING.search(" ".join(words)):
        return Holds.NOTHING
    *others, head = words
    if head == "key":
        return _classify_key(others, name)
    if _PASSWORD.fullmatch(head) or words[-2:] == ["seed", "phrase"]:
        return Holds.PASSWORD
    if _SECRET.fullmatch(head):
        return Holds.SECRET
    if head in ("auth", "authorization", "salt", "pepper", "pat", "seed"):
        return Holds.MAYBE_KEY
    if _ABOUT.fullmatch(head):
        return Holds.NOTHING
    if any(_PASSWORD.fullmatch(word) and word != "pass" for word in others):
        return Holds.MAYBE_PASSWORD
    is_secret = any(map(_SECRET.fullmatch, others)) or "api key" in " ".join(others)
    return Holds.MAYBE_KEY if is_secret else Holds.NOTHING


def _classify_key(others: list[str], name: str) -> Holds:
    """Return what a name that ends in "key" holds.

    A cache_key or a sort_key holds no secret, though their values are often hashes.
    """
    if not others or "public" in others or re.fullmatch(OTHER_KEYS, others[-1]):
        return Holds.MAYBE_KEY if name == "KEY" else Holds.NOTHING
    return Holds.SECRET if _KINDS_OF_KEY.fullmatch(others[-1]) else Holds.MAYBE_KEY
