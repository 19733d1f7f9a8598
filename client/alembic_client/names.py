"""The names and limits that a laptop and a server must agree on."""

import re

from alembic_client.errors import Invalid
from alembic_client.text import quoted

DEFAULT_SPACE = "team"
ERASED = "[erased]"
MAX_REPLY = 1_000_000
MAX_CHARACTERS = 4_000_000
NAME = re.compile(r"[^\W_][\w.@+-]{0,63}")


def check_name(name: str, *, field: str) -> str:
    """Check the name of a space, an employee or a person, which stands in addresses, prompts and file names."""
    if not NAME.fullmatch(name):
        raise Invalid(
            f"{quoted(name)} is not a usable {field}. Use up to 64 letters, digits and . _ - @ +, "
            "starting with a letter or digit.",
            field=field,
        )
    return name
