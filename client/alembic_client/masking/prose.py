"""Secrets that people tell in a sentence. Here the value's own shape has to do most of the work."""

import re
from collections.abc import Callable, Iterator

from alembic_client.masking import values
from alembic_client.masking.names import OTHER_KEYS
from alembic_client.masking.rule import (
    Found,
    Locate,
    MaskRule,
    Span,
    ahead,
    behind,
    compiled,
    each,
    earlier,
    when,
    where,
)

_PASSWORDS = (
    "password|passphrase|passcode|passwd|pass|pwd|pw|senha|passwort|kennwort|contrase|mot de passe|wachtwoord"
)
_IN_OTHER_LANGUAGES = (
    "密码|密碼|口令|パスワード|비밀번호|암호|парол|Парол|ПАРОЛ|κωδικ|סיסמ|كلمة المرور|كلمة السر|पासवर्ड|รหัสผ่าน"
    "|mật khẩu|Mật khẩu|hasło|Hasło|şifre|Şifre|lösenord|Lösenord|jelszó|Jelszó|parola|salasana"
    "|heslo|adgangskode|passord|kata sandi"
)
_KEYS_IN_OTHER_LANGUAGES = "токен|Токен|ключ|Ключ|секрет|令牌|密钥|密鑰|トークン|キー|토큰"
_KEYS = "token|key|secret|credential"
_BARE = r"(?![\"'`(\[])[!-~À-ÿ]{4,5000}?(?=[.,;:?)*\"'`]{0,4}(?:[^!-~À-ÿ]|\\n|\Z))"
_VALUE = (
    r"(?:\*\*)?(?P<quote>[\"'`“‘])?(?P<secret>(?(quote)[^\n\"'`”’]{4,500}+|" + _BARE + r"))(?(quote)[\"'`”’])"
)
_FILLER = (
    r"(?: (?:now|just|still|simply|actually|currently|probably|always|literally|set to|this|as follows)){0,2}"
)
_LINK = (
    rf"(?:(?P<verb>(?<=word)['’]s| (?:is|was|(?:will|should|would|used to) be|remains|é|è|es|ist|est|lautet))"
    rf"{_FILLER}:?| to| as| ?[:=?]|,(?: (?:type|enter|use|try|it's))?(?= )| [-–—]| ?[-=]>| →)"
)
_SPACE = r"\*{0,2}(?:[ \t]{1,9}|[ \t]?\r?\n\s{0,9}(?:```\w{0,9}\n)?)"
# "The password for the db is" tells a password, and "the password policy is" doesn't.
_GOES_ON = (
    r"(?:for|to|of|on|in|at|from|i|we|you|they|he|she|that|which|instead|here|below|again|provided"
    r"|do|da|de|del|für|du)\b|\("
)
_CLAUSE = rf"(?: (?:{_GOES_ON})(?:(?![.!;] )[^\n]){{0,80}}+)?"
_USER = r"[\"'`]?(?P<user>[\w.@+\\-]{2,60}+)[\"'`]?"
_NO_USERS = re.compile(
    r"https?|e-?mail|username|sso|oauth\d?|google|github|apple|src|app|pages", re.IGNORECASE
)


def _candidates(noun: Found) -> Iterator[Found]:
    """The word after the noun, and each that follows a link in its clause."""
    text, start = noun.string, noun.end()
    if first := compiled(rf"(?P<verb>(?!))?{_SPACE}{_VALUE}").match(text, start):
        yield first
    clause = ahead(noun, _CLAUSE)
    for link in compiled(_LINK).finditer(text, start, max(clause.end() if clause else 0, start + 12)):
        is_reached = link.start() == start or (clause and link.start() < clause.end())
        if is_reached and (found := compiled(_LINK + _SPACE + _VALUE).match(text, link.start())):
            yield found


def _told(accepts: Callable[[Found, Found], bool]) -> Locate:
    def locate(noun: Found) -> list[Span]:
        found = next((one for one in _candidates(noun) if accepts(noun, one)), None)
        return [found.span("secret")] if found else []

    return locate


def _is_given_without_verb(noun: Found, found: Found, *, is_next: bool) -> bool:
    if re.match(r", (?:type|enter|use|try) ", found[0]):
        return True
    if found[0].startswith(":") and ahead(found, r"[ \t]?(?:\n|\Z)") and behind(noun, r"[a-z] ", 2):
        return True
    return is_next and bool(
        behind(noun, r"\b(?:account|user|username|as) \S{1,50} (?:and|with) (?:the )?", 80)
    )


def _is_password(noun: Found, found: Found) -> bool:
    text, word = found["secret"], noun[0].lower()
    if word in ("pass", "pwd"):
        is_introduced = found["verb"] or _follows_user(noun)
        if noun[0].isupper() or not is_introduced:
            return False
    if re.match(r"[a-z_]{3,}=.| ", text):  # The next argument of a call or a command.
        return False
    if found[0].startswith(" to") and " and " in found.string[noun.end() : found.start()]:
        return False
    if values.looks_like_password(text):
        if re.fullmatch(r"\s+[a-z]+\d", found[0]) and ahead(
            found, r" (?!for|and|to|on|in|at|if|when|but|it)[a-z]"
        ):
            return False  # As in "the password reset2 flow".
        return (
            not behind(noun, r"\b(?:first|second|third|last|next|each|this|one|tests?) ", 9) or word != "pass"
        )
    is_set = found[0].startswith(" to") and behind(noun, r"\b(?:set|reset|changed?) (?:\w{1,20} ){0,3}")
    is_next = found.start() == noun.end()
    # With no verb, a word must be longer than most of prose's: "the zip's password: ...", "as ada with password ...".
    is_given = len(text) > 8 and _is_given_without_verb(noun, found, is_next=bool(is_next))
    is_stated = found["verb"] or is_set or is_given
    is_quoted_next = found["quote"] and is_next
    if word in ("pass", "pwd") or not (is_stated or is_quoted_next):
        return False
    if found["quote"] and " " in text:
        return values.is_literal(text) and not values.is_sentence(text) and text.islower()
    ends_there = found["quote"] or ahead(
        found, r"[.!]?[ \t]?(?:\n|\Z)|[.,] | \(| (?:and|for|if|but|so|btw|by the way) "
    )
    is_secret_word = bool(ends_there) and values.is_plain_password(text)
    return is_secret_word and (bool(found["quote"]) or not behind(noun, _IN_GENERAL))


_IN_GENERAL = r"\b(?:if|when|whether|unless|that|because|once|an?|each|every|no) (?:\w{1,20} ){0,2}"


_CHOSEN = r"\b(?:jwt|hmac|signing|client|shared|webhook|app|session|cookie|radius) "
_TELLING = (
    r"\b(?:api|access|auth|secret|shared|client|licen[sc]e|bearer|app|application|server|admin|bot|deploy|refresh"
    r"|service|master|private|subscription|my|this|our|your|new) "
)


def _follows_user(noun: Found) -> bool:
    return bool(behind(noun, r"\b(?:user|username|login)\b[^\n]{1,50}"))


def _is_key(noun: Found, found: Found) -> bool:
    text = found["secret"]
    is_chosen_secret = noun[0].lower() == "secret" and found["verb"] and behind(noun, _CHOSEN, 10)
    if is_chosen_secret and _is_password(noun, found):
        return True  # People choose these as they do a password.
    if re.fullmatch(r"(?:[a-z]{2,10}[-_]){1,3}[a-z0-9]{12,39}", text):  # A maker's prefix, and then the key.
        text = re.split("[-_]", text)[-1]
    if values.is_code(text) or re.fullmatch(r"(?:[a-z]+\d*_){2,}\w+|(?:[a-z]{2,12}-){2,}[a-z0-9-]+", text):
        return False
    if not values.is_random(text):
        is_short_random = (
            values.is_random(text, 10) and re.search(r"\d", text) and not re.fullmatch(r"\w{3,}-.*", text)
        )
        is_lowercase_key = re.fullmatch(r"[a-z0-9]{12,}", text) and values.looks_like_password(text)
        is_short_key = is_short_random or is_lowercase_key
        is_told = (found["verb"] or found.start() == noun.end()) and behind(noun, _TELLING, 10)
        return bool(is_told and is_short_key)
    if (
        found.start() == noun.end()
        and noun[0] == "key"
        and behind(noun, r"\b(?:the|a|for|missing|unknown) ", 9)
    ):
        return False
    if behind(noun, rf"\b(?:{OTHER_KEYS}|page|continuation|rsa|dsa|eddsa|ecdsa|pgp) |gpg: [^\n]*", 40):
        return False
    if values.is_identifier(text):  # A commit's hash or a UUID is a secret only where the words insist.
        is_named = behind(noun, rf"{_TELLING}|\bthe ", 10)
        is_direct = found["verb"] or found.start() == noun.end()
        return bool(is_named and is_direct) and (noun[0].lower() != "key" or not behind(noun, "the ", 4))
    return True


def _is_passphrase(text: str) -> bool:
    words = text.split()
    is_predicate = (
        words[0].endswith(("ed", "ing", "ly", "ever")) or sum(map(values.is_description, words)) > 1
    )
    return not is_predicate and not values.is_sentence(text)


def _is_password_before(found: Found) -> bool:
    text = found["secret"]
    is_word = (
        len(text) > 8 and values.is_plain_password(text) and behind(found, r"\b(?:use|try|type|enter) ", 7)
    )
    return (bool(is_word) and text.islower()) or values.looks_like_password(text)


def _is_pin(noun: Found, found: Found) -> bool:
    return found["secret"].isdecimal() and len(found["secret"]) <= 12 and not found[0].startswith(" to")


def _locate_login(found: Found) -> list[Span]:
    """A user and then a password, in the clause that speaks of logging in."""
    lead = r"(?:(?<=: )|(?<= is )|(?<= as )|(?<=are )|(?<=ith )|(?<=ing )|(?<=use )|(?<=:\n))"
    pair = rf"{lead}{_USER}(?P<link> ?/ ?|:| and | with | using )"
    for login in compiled(pair).finditer(found.string, found.end(), found.end("part")):
        if _NO_USERS.fullmatch(login["user"]) or not (told := ahead(login, _VALUE)):
            continue
        if re.search(r"fail|error|broke|throw|crash|return|page is", found.string[found.end() : login.end()]):
            break
        text = told["secret"]
        is_account = "@" in login["user"] or re.fullmatch(r"admin\w*|root|test\w*|demo|guest", login["user"])
        is_account_pair = is_account and "/" in login["link"]
        is_word = is_account_pair and values.is_plain_password(text) and len(text) > 5
        if is_word or (values.looks_like_password(text) and "/" not in text):
            return [told.span("secret")]
    return []


def _is_key_by_shape(text: str) -> bool:
    return values.is_random(text) and not values.is_identifier(text) and not values.is_code(text)


def _in_any_grammar(kind: str, nouns: str, accepts: Callable[[str], bool]) -> MaskRule:
    """Build a rule for a language whose grammar we don't know: a noun, and a secret's shape later in its sentence."""
    sentence = r"(?=(?P<part>(?:(?![.!?] )[^\n。]){0,60}+[!-~]{0,300}+))"
    word = r"(?<![!-~])[:=\"'`(*]{0,3}+(?P<secret>[!-~]{6,300}?)(?=[.,;:?)*\"'`]{0,4}+(?![!-~]))"
    return MaskRule(kind, nouns, rf"(?:{nouns}){sentence}", each(word, when(accepts)))


_AS = r" (?:as|for|is) (?:the|my|our|your|its|an?) (?:[\w-]{1,20} ){0,2}"
_BEFORE = r"(?<![!-~])[\"'`]?(?P<secret>[!#-&(-_a-~]{6,150}+)[\"'`]?"
_PHRASES = (
    "log in|login|log into|log on|logged in|logging in|sign in|signin|sign into|signed in"
    "|credentials|creds|account|/pass"
)

RULES = (
    MaskRule("password", _PASSWORDS, rf"\b(?:contraseña|{_PASSWORDS})(?=[ :,*'’])", _told(_is_password)),
    MaskRule(
        "secret",
        _KEYS,
        rf"(?:\b|(?<=api))(?:{_KEYS})(?=[\s:,*?])(?=[^\n]{{0,100}}?\s{{0,9}}(?:```\w{{0,9}}\n)?[!-~]{{10}})",
        _told(_is_key),
    ),
    MaskRule(
        "password",
        "password|passphrase",
        r"pass(?:word|phrase)(?: (?:for|to|of|on)(?: [\w.@-]{1,30}+){1,5}?)?(?: is|:) "
        r"(?P<secret>(?-i:[a-z]{4,12}+(?: [a-z]{4,12}+){3,6}+))(?:\.?\Z|\.?\n|\. )",
        when(_is_passphrase),
    ),
    MaskRule("password", "pin ", r"\b(?:(?-i:PIN)(?: code)?|pin code)", _told(_is_pin)),
    _in_any_grammar("password", _IN_OTHER_LANGUAGES, values.looks_like_password),
    _in_any_grammar("secret", _KEYS_IN_OTHER_LANGUAGES, _is_key_by_shape),
    MaskRule(
        "password",
        _PHRASES,
        rf"(?:\b|(?=/))(?:{_PHRASES})(?:word)?\b(?=(?P<part>(?::\n)?(?:(?![.!;] )[^\n]){{0,120}}+))",
        _locate_login,
    ),
    MaskRule(
        "password",
        "password|passphrase",
        r"(?<= )pass(?:word|phrase)\b(?! (?:hash|manager|polic|field|stor|reset|enc))",
        earlier(_BEFORE + _AS, where(_is_password_before), 130),
    ),
    MaskRule(
        "secret",
        _KEYS,
        rf"(?<= )(?:{_KEYS})\b(?<!cache key)(?<!public key)",
        earlier(_BEFORE + _AS, when(lambda text: values.is_random(text) and not values.is_identifier(text))),
    ),
    MaskRule(
        "secret",
        "authenticate ",
        rf"authenticate (?:with|using) {_VALUE}",
        when(lambda text: values.is_random(text) and not values.is_code(text)),
    ),
)
