"""Telling a secret from a placeholder, a path, code or a word of prose, by its shape alone."""

import base64
import re
from collections.abc import Callable
from functools import cache

_LONGEST = 200


def _shape(pattern: str) -> Callable[[str], bool]:
    """Return a test of whether a text matches a pattern.

    Only a text's start is judged, so no pattern here has to be linear.
    """
    compiled = cache(lambda: re.compile(pattern, re.DOTALL))
    return lambda text: bool(compiled().fullmatch(text[:_LONGEST]))


_is_placeholder = _shape(
    r"\\?\$[{(].*|\\?\$(?:[a-z_]+|[A-Z_0-9]+|env:\w+|[a-z]+(?:[A-Z][a-z]+)*(?:Pass(?:word)?|Pwd|Token|Key))|%\w+%|%[sv]|%\(\w+\)s|<.*>|<[A-Za-z_-]+|[#%]?\{.*\}|\{\{.*"
    r"|\[.*\]|\[[^\]]*|[*xX.…•_-]+|\.[*+].*|.*(?:\.\.\.|…|\*{3}|[xX]{5}|_[xX]{3}|\$\{\w+\}).*|@\w+@|__\w+__|!(?:vault|secret|Ref|Sub|ENV)"
    r"|(?i:(?:your|insert|replace|enter)[-_ ].*|.*[-_ ]here|none|null|nil|true|false|yes|no|undefined|required|optional"
    r"|redacted|string\??|(?:your|my|the|new)?(?:password|passwd|pass|pwd|secret|token|api[-_]?key)|bearer|confirm|placeholder)"
)
is_path = _shape(
    r"(?:\.{0,2}|~|\$\w+)(?:/[a-z_.][\w.-]*)+/?|(?:\.{1,2}|~)/.*|/(?:[a-z]{2,10}|Users|Volumes|Library)/.*|[A-Za-z]:[\\/].*"
    r"|[\w./-]+\.(?:json|pem|key|crt|ya?ml|toml|txt|md|py|[jt]sx?|go|rs|rb|sh|java|php|html|log|env|conf|sql|jpg|png)(?::.*)?"
    r"|[a-z]+/[a-z]+(?:-[a-z]+)+"
    r"|(?:[a-z][a-z_-]+/){2,}[\w.-]*|[a-z]{3,}(?:/[a-z0-9_-]+){3,}|[a-z][a-z0-9+]*://\S+|(?:arn|unix|file|urn):\S+"
)
_is_constant = _shape(r"[A-Z]{2,}\d?(?:_[A-Z*]+\d?)+|(?:[a-z_]+\d?\.){2,}(?:[A-Z][a-z]+\d*)+")
is_variable = _shape(
    r"_?(?:[a-z]+[_-])+(?:password\d?|secret|token|key|pwd?\d)|[a-z]+(?:[A-Z][a-z]+)*(?:Password|Secret|Token|Key)"
    r"|(?:[a-z]+\d*\.)?[A-Za-z_]++\d{0,5}+[A-Za-z]*(?:[a-z]Key|Token|Credentials)(?:[A-Z][a-z]+)*"
)
is_code = _shape(
    r"[&*@]?[a-z_$][a-z_]*(?:[A-Z][a-z]+)*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)+(?:[!?]*|[|?(\[].*)"  # An attribute,
    r"|[&*@]?[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[\w$]+)*!?[(\[<](?:.*[)\]>].*|[\w.\[(=]*)"  # a call or an index,
    r"|(?:[A-Z][a-z]+)+(?:(?:\.|::)[A-Za-z_]+)+(?:[(\[].*)?|[a-z_]+[(\[].*|[(\[{`].*|[fbr]['\"].*"
    r"|[a-z][a-z0-9]{0,9}(?:_[a-z][a-z0-9]{0,9}){2,}|[a-z_]+_\d|password\d"  # or a variable.
)
is_term = _shape(
    r"(?i:(?:sha|aes|utf|base|argon|pbkdf|md|rsa|[rhe]s|oauth|auth|saml|https?|tls|ssl|ipv|iso|rfc|nist|fido|wpa|ed|x|ec|s|k"
    r"|python|node|[bs]crypt|scram-sha|u?int|varchar|log)-?\d{1,5}(?:id|[a-z])?(?:[-_./][a-z0-9]{1,12})*|1password"
    r"|[~^<>=]*v?\d+(?:\.\d+)+(?:-[a-z]+[.\d]*)?|\d{4}-\d\d-\d\d.*|[\w.+-]+@[\w-]+(?:\.[a-z]{2,})+|[a-z]+\|[a-z]+[|:].*"
    r"|\d[\d.,/+-]*(?:%|[a-z]{1,2}|-?(?:char|bit|byte|digit|day|hour|min|sec|word)[a-z-]*)|\d+[/-]\d+)"
    r"|[A-Z]{2,5}-\d{1,5}|#\d+|#[0-9a-fA-F]{6}|--?[a-z][a-z-]*(?:=.*)?|(?:[a-z]{1,15}-){2,}v?\d{1,2}|[a-z-]+-\d+-(?:char|digit|day|bit)[a-z-]*"
    r"|(?:[a-z][a-z0-9-]*\.)+(?:com|org|net|io|dev|local|internal|example)(?:[:/].*)?|O\(.*"
)
# What people say about a password. Any other plain word in its place is taken for the password.
is_description = _shape(
    r"(?i:[a-z-]*(?:ed|ing|ly|[ai]ble|ive|al|less|ous|[ae]nt|ful|ory|ary|[st]ion|sensitive|only|text|password|pass|hash|value|str|field|type)"
    r"|(?:in|un)?(?:correct|valid|secure|safe|known|set|clear|changed)|wrong|right|empty|blank|weak|strong|long|short|same"
    r"|fine|good|okay|hidden|shown|given|taken|stolen|broken|forgotten|written|chosen|gone|lost|reset|sent|kept|stale|simple"
    r"|complex|random|unique|public|private|plain|there|here|above|below|attached|ready|easy|hard|static|dynamic|default"
    r"|rubbish|garbage|gibberish|nonsense|junk|bogus|fake|dummy|real|clear|lower|upper|ascii|unicode|legacy|null|elsewhere|whatever|nothing|numeric|alphanumeric|\w+case|\w{3,}er(?<=(?:ng|rt|ak|af)er)|mine|yours|theirs|again|today"
    r"|what|that|this|these|which|where|never|always|still|also|then|either|neither|enough|built-in|one-time|per-\w+|non-\w+"
    r"|str|bytes|bool|boolean|number|integer|object|varchar|input|data|field|prompt|config|include|omit|same-origin)"
)
_is_words = _shape(
    r"(?:[A-Z]{1,4}[a-z]{2,}|A[nst]|B[ey]|Db|[DGNT]o|I[Ddfnst]|O[fknr]|Up|(?<=[a-z]{3})[A-Z]{2,4}\Z"
    r"|^[a-z]{2,}|[-_./:](?:[a-z]{2,}|[A-Z]{2,}|v)?|\d{1,8}+|[A-Z]\d)++\W*"
)
is_identifier = _shape(
    r"[0-9a-f]{40}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|.*[-_:x][0-9a-f]{40}"
)


def is_value(text: str) -> bool:
    return not _is_placeholder(text)


def is_literal(text: str) -> bool:
    """Return whether a text is a literal value: neither a placeholder, nor the name or the place of a secret."""
    return len(text) >= 3 and is_value(text) and not _is_constant(text) and not is_path(text)


def is_opaque(text: str) -> bool:
    return is_literal(text) and not is_variable(text) and not re.fullmatch(r"[A-Za-z][a-z_/-]*", text)


def is_random(text: str, least: int = 16) -> bool:
    if (
        len(text) < least
        or not re.fullmatch(r"[\w+/=.~%:!#$^&*@|-]+", text, re.ASCII)
        or not is_literal(text)
    ):
        return False
    start = text[:_LONGEST]
    changes = len(re.findall(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])", start))
    if len(text) >= 20 and re.fullmatch(r"[0-9a-f-]+", start):
        return changes > 1
    if changes < len(start) / 8:
        return False
    return not (_is_words(start) or is_term(start) or is_variable(start))


def looks_like_password(text: str) -> bool:
    """Return whether a text looks like a password, even where a word of prose or a setting could stand."""
    if not 6 <= len(text) <= _LONGEST or " " in text:
        return False
    if not is_literal(text) or is_term(text) or is_variable(text):
        return False
    if is_code(text) and not re.fullmatch(r"[a-z]+\.[a-z]+\d\d+", text):
        return is_random(text, 12) and not re.search(r"[.(\[]", text)
    is_mixed = re.search(r"[A-Za-z]", text) and re.search(r"\d|\w[!@#$%^&*+]+\w", text)
    return bool(is_mixed) or is_random(text, 10)


def is_plain_password(text: str) -> bool:
    """Return whether a text could be a password of words alone, which only their place can tell from prose."""
    is_words = re.fullmatch(
        r"[A-Za-z][a-z]{4,40}|(?:[A-Z][a-z]+){2,6}|[a-z]{2,12}(?:-[a-z]{2,12}){2,8}|\d{4,12}", text
    )
    return bool(is_words) and is_literal(text) and not is_description(text) and not is_sentence(text, "-")


def is_sentence(text: str, gap: str = " ") -> bool:
    """Return whether a text is a label or a message, and so no passphrase."""
    words = text.lower().split(gap, 50)
    has_grammar = any(_is_grammar(word.strip(".,:!?()")) for word in words)
    return len(words) > 1 and (has_grammar or sum(map(is_description, words)) > len(words) / 2)


_is_grammar = _shape(
    r"the|an?|your?|must|should|is|are|be|not?|at|in|of|for|from|with|and|or|to|please|enter|see|least|characters"
    r"|passwords?|invalid|required|too|very|same|as|by|via|only"
)


def decode_base64(text: str) -> str:
    """Decode base64, or return "" unless it encodes printable text."""
    try:
        decoded = base64.b64decode(text + "=" * (-len(text) % 4), validate=True).decode().rstrip("\n")
    except ValueError:
        return ""
    return decoded if decoded.isprintable() else ""


def is_login(text: str) -> bool:
    """Return whether a text is a user and a password in one, plain or in base64."""
    if re.fullmatch(r"[\w.@-]{1,100}:.{3,}", decode_base64(text)):
        return True
    pair = re.fullmatch(r"[\w.@-]{1,100}[:/](\S+)", text)
    return bool(pair and is_literal(text) and looks_like_password(pair[1]))
