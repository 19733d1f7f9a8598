"""Telling a secret from code: `password = "hunter2"` and `DB_PASS=x` from `password = form.password`."""

import re

_PASSWORDS = {"password", "passwd", "passphrase", "senha", "pwd", "pass"}
_OTHER_SECRETS = {"secret", "token", "credential", "credentials", "apikey"}
_KINDS_OF_KEY = re.compile(
    r"(api|access|account|app|auth|client|private|secret|signing|encryption|license|master|subscription) key"
)
# Names about a secret, and other meanings of "pass" and "token".
_NOT_A_SECRET = re.compile(
    r"(^| )(max|min|num|skip|render|tests?|first|second|single|multi|proxy|has|is|use|existing) (pass|token|secret)$"
    r"| (file|path|dir|url|uri|endpoint|name|ref|id|type|length|len|count|limit|size|ttl|expiry|lifetime|timeout"
    r"|field|label|hint|policy|regex|pattern|env|var|header|prefix|hash|rate|usage|budget|index|error|message|reset|text|form|class)$"
)
_PLACEHOLDER = re.compile(
    r"\$\{.*|\$\(.*|\$[a-z_]+|\$[A-Z_0-9]+|%\w+%|%s|%\(\w+\)s|<.*>|\{.*\}|\[.*|[*x.…•_-]+"
    r"|(?i:your[-_ ].*|.*[-_ ]here|none|null|nil|true|false|yes|no|undefined|required|optional|redacted|string"
    r"|password|secret|token|bearer|confirm)",
    re.DOTALL,
)
_NAME_OR_PATH = re.compile(
    r"[A-Z]+(?:_[A-Z]+\d?)+|(?:\.{0,2}|~)(?:/[a-z_.][\w.-]*)+/?|[\w./-]+\.(?:json|pem|key|ya?ml|txt)|https?://\S+"
    r"|_?(?:[a-z]+[_-])+(?:password|secret|token|key)|[a-z]+(?:Password|Secret|Token|Key)"
)
_CODE = re.compile(
    r"[&*@]?[a-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)+(?:[!?]*|[|?(\[].*)"  # An attribute,
    r"|[&*@]?[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[\w$]+)*!?[(\[<](?:.*[)\]>].*|[\w.\[(=]*)"  # a call or an index,
    r"|(?:[A-Z][a-z]+)+(?:\.[A-Za-z_]+)+(?:[(\[].*)?|[a-z_]+[(\[].*|[(\[{`].*|[fbr]['\"].*"
    r"|[a-z][a-z0-9]{0,9}(?:_[a-z][a-z0-9]{0,9}){2,}|[a-z_]+_\d|password\d"  # or a variable.
)


def is_value(text: str) -> bool:
    return not _PLACEHOLDER.fullmatch(text)


def is_opaque(text: str) -> bool:
    return (
        is_value(text) and not _NAME_OR_PATH.fullmatch(text) and not re.fullmatch(r"[A-Za-z][a-z_/-]*", text)
    )


def _is_random(text: str) -> bool:
    changes = len(re.findall(r"[a-z][A-Z]|[A-Za-z]\d", text))
    is_words = re.fullmatch(r"(?:[A-Z]{1,4}[a-z]{2,}|^[a-z]{2,})+\W*", text[:60])
    return not is_words and len(text) >= 20 and changes >= len(text) / 8 and " " not in text


def classify_name(name: str) -> str:
    """ "password", "secret", "key" for one that may be either, or "" for none."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    phrase = " ".join(words)
    if _NOT_A_SECRET.search(phrase):
        return ""
    if any(word in _PASSWORDS or word.endswith("password") for word in words):
        return "password"
    if _KINDS_OF_KEY.search(phrase) or any(
        word in _OTHER_SECRETS or word.endswith(("token", "secret")) for word in words
    ):
        return "secret"
    # Not cache_key or sort_key, whose values are often hashes.
    return "key" if name.isupper() and words[1:] and words[-1] == "key" and "public" not in words else ""


def is_assigned_secret(name: str, value: str, *, quoted: bool, in_shell: bool = False) -> bool:
    kind = classify_name(name)
    if not kind or not is_value(value) or _NAME_OR_PATH.fullmatch(value):
        return False
    if kind == "key":
        return (
            _is_random(value)
            and not _CODE.fullmatch(value)
            and not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f-]{36}", value)
        )
    is_password = kind == "password"
    if quoted:
        is_sentence = " " in value and (value[0].isupper() or not is_password) and not re.search(r"\d", value)
        return not is_sentence and (is_password or len(value) >= 12 or (len(value) >= 6 and is_opaque(value)))
    if _CODE.fullmatch(value) or _CODE.fullmatch(bare := value.rstrip(")]}:")) or not is_value(bare):
        return False
    if in_shell:
        return is_password or (len(value) >= 6 and not value.isdecimal())
    if re.fullmatch(r"[A-Za-z_-]+[.:!?)\]}]*", value):
        return _is_random(value) or (is_password and len(value) >= 16 and value.isalpha() and value.islower())
    return len(value) >= (6 if is_password else 12) and not re.fullmatch(r"[\d.]+%", value)
