import io

import pytest

from alembic_client.errors import Invalid
from alembic_client.files.decoding import as_utf8, decode

TEXTS = [
    "Não é possível gravar. O botão “Gravar” falha.\n",
    "\x1b[31merror\x1b[0m at José’s\n",
    '<meta charset="utf-8"> Café\n',
    "# -*- coding: latin-1 -*-\nCafé\n",
    "Plain words.\n" * 20_000 + "Café\n",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_a_text_reads_the_same_however_it_was_saved(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


def test_damaged_utf8_is_refused_and_not_garbled():
    with pytest.raises(Invalid, match="damaged at byte 17"):
        decode("José: we’ll go".encode() + b"\x92\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_stream_of_json_is_recoded_whole(encoding):
    text = '{"text": "日本語 😀 é"}\r\n' * 30_000

    assert as_utf8(io.BytesIO(text.encode(encoding))).read() == text.encode()
