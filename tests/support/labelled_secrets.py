"""The model-labelled texts of `tests/data/masking/`, one to a line, with ⏎ for a line's end.

Each «slot» is filled here, so that the repository holds nothing that a scanner would take for a leak.
"""

import base64
import random
import re
import string
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

FOLDER = Path(__file__).parents[1] / "data" / "masking"
PIECE = 5
# Repeated, each makes a text that some rule has to read again and again.
HOSTILE = (
    "a", "key", "pass", "token=", "password: ", "password is ", "key is ", "key ", "pw='", 'token="a',
    "secret_", "sk-", "0meyJ", "-eyJ", "://", "://a:", "curl ", "curl -u ", "mysql ", "mysql 'a", "echo ",
    "echo a|", "<<", "<<<a ", " -b ", "cookie:", "cookie: a=", "login ", "log in as a/", "machine ",
    "data:\n ", "name: key\n", "<key>", "auth(", "auth('a',", "bearer ", "&sig=", "password:", "key:a",
    "-----BEGIN " + "PRIVATE KEY-----", "--token ", "[redacted secret]", "密码", ":*:", "PASSWORD=a1b2c3d4 ",
    "key for a, ", "password for a: ", "password,", "PASSWORD=$(", "key=Aa", "--from-literal=a=b1",
    "admin / ", "a / ", "token Ab1x ", "login a1a1a1a1,", "connect('a',", "client('", "/reset/", "key\n",
    "пароль ", "q~", "a_" + "Ab1" * 11 + "/", "SK", "EAA",
    "key: \n", "name: key\n1\t", "u: a p: ", "key " + "a1-" * 120 + "(",
)  # fmt: skip
_ALNUM, _HEX = string.ascii_letters + string.digits, "0123456789abcdef"
_WORDS = ("walrus", "maple", "copper", "tango", "otter", "summer", "falcon", "mango", "pepper", "dragon")


def _some(rng: random.Random, alphabet: str, length: int) -> str:
    return "".join(rng.choices(alphabet, k=length))


def _password(rng: random.Random) -> str:
    one, other = rng.sample(_WORDS, 2)
    return rng.choice(
        [
            f"{one}{rng.randrange(10, 9999)}",
            f"{one.title()}{rng.randrange(1990, 2030)}!",
            f"{one.title()}-{other.title()}-{rng.randrange(99)}",
            f"{one.title()}{rng.choice('#_.*&')}{other}{rng.randrange(99)}",
            (one + other).title().translate(str.maketrans("aeo", "@30")),
            _some(rng, _ALNUM, 14),
            _some(rng, _ALNUM, 4) + _some(rng, "!#%^&*+$", 1) + _some(rng, _ALNUM + "!#%^*-_", 9),
        ]
    )


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


SLOTS: dict[str, Callable[[random.Random], str]] = {
    "pw": _password,
    "word": lambda rng: "".join(rng.sample(_WORDS, 2)),
    "phrase": lambda rng: " ".join(rng.sample(_WORDS, 4)),
    "dashed": lambda rng: "-".join(rng.sample(_WORDS, 4)),
    "digits": lambda rng: _some(rng, string.digits, 6),
    "alnum": lambda rng: _some(rng, _ALNUM, rng.randrange(12, 21)),
    "lower": lambda rng: _some(rng, string.ascii_lowercase + string.digits, 32),
    "tok": lambda rng: _some(rng, _ALNUM, 4) + _some(rng, _ALNUM + "-_", rng.randrange(22, 44)),
    "hex": lambda rng: _some(rng, _HEX, 32),
    "hex64": lambda rng: _some(rng, _HEX, 64),
    "uuid": lambda rng: str(uuid.UUID(bytes=rng.randbytes(16), version=4)),
    "serial": lambda rng: "-".join(_some(rng, string.ascii_uppercase + string.digits, 5) for _ in range(5)),
    "b64": lambda rng: _base64(rng.randbytes(32)),
    "b64short": lambda rng: _base64(_password(rng).encode()),
    "basic": lambda rng: _base64(f"{rng.choice(_WORDS)}:{_password(rng)}".encode()),
    "sig": lambda rng: quote(_base64(rng.randbytes(32)), safe=""),
    "github": lambda rng: "gh" + "p_" + _some(rng, _ALNUM, 36),
    "aws": lambda rng: "AK" + "IA" + _some(rng, string.ascii_uppercase, 16),
    "jwt": lambda rng: ".".join(start + _some(rng, _ALNUM, 24) for start in ("eyJ", "eyJ", "")),
    "pem": lambda rng: "-----BEGIN {0} KEY-----\n{1}\n-----END {0} KEY-----".format(
        "PRIVATE", _some(rng, _ALNUM, 64)
    ),
    "sha": lambda rng: _some(rng, _HEX, 40),
    "id": lambda rng: str(uuid.UUID(bytes=rng.randbytes(16), version=4)),
}


@dataclass(frozen=True)
class Example:
    template: str
    text: str
    values: list[str]

    def is_hidden_in(self, masked: str) -> bool:
        """A secret of which any five characters in a row are left counts as missed."""
        pieces = (value[at : at + PIECE] for value in self.values for at in range(len(value) - PIECE + 1))
        return not any(piece in masked and piece not in self.template for piece in pieces)


def read_examples(name: str, fillings: int = 1) -> Iterator[Example]:
    for template in (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        rng = random.Random(template)
        for _ in range(fillings):
            parts = re.split("«(.+?)»", template.replace("⏎", "\n"))
            parts[1::2] = values = [SLOTS[slot](rng) for slot in parts[1::2]]
            yield Example(template, "".join(parts), values)
