"""What can be read as a meeting, and what to say about anything else."""

import unicodedata

from alembic_client.errors import Invalid, TooLarge
from alembic_client.files.decoding import decode, find_encoding
from alembic_client.meetings.patterns import Pattern
from alembic_client.text import clean, unify_line_ends

MAX_MEGABYTES = 2
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_LINES = 200_000
_WORD = "In Word, choose File > Save As > Plain Text (.txt), or export the transcript as .vtt, and use that."
_PDF = "Export it as plain text (.txt) from the program that made it, or copy its text and paste that."
_NOT_TEXT = "This is not text. Export the transcript as .vtt, .srt or .txt."
_DOCUMENTS = {
    b"\x89PNG": _NOT_TEXT,
    b"%PDF-": f"This is a PDF. {_PDF}",
    b"PK\x03\x04": f"This is a Word document (.docx) or another zip, not text. {_WORD}",
    b"\xd0\xcf\x11\xe0": f"This is a Word document (.doc) or another Office file, not text. {_WORD}",
    b"{\\rtf": f"This is a rich text (.rtf) document. {_WORD}",
}
_BINARY = Pattern(r"[\x00-\x08\x0e-\x19]")
_COLOUR = Pattern(r"\x1b\[[0-9;]{0,20}m")
_DECOMPOSED = Pattern("[A-Za-z][\u0300-\u036f]{1,2}")


def read_meeting(source: bytes | str) -> str:
    """The text of a file or a paste, with its lines where they were."""
    data = source if isinstance(source, bytes) else clean(source).encode()
    for mark, advice in _DOCUMENTS.items():
        if data[:1024].lstrip(b"\xef\xbb\xbf \r\n").startswith(mark):
            raise Invalid(advice, field="text")
    if len(data) > MAX_BYTES:
        raise TooLarge(f"A meeting can hold at most {MAX_MEGABYTES} MB. Split it into parts.", field="text")
    head = data[:4096].decode(find_encoding(data[:4096]), "ignore")
    if len(_BINARY.re.findall(head)) > 4 + len(head) // 50:
        raise Invalid(_NOT_TEXT, field="text")
    text = decode(data) if isinstance(source, bytes) else unify_line_ends(clean(source))
    if text.count("\n") > MAX_LINES:
        raise TooLarge(f"A meeting can hold at most {MAX_LINES:,} lines. Split it into parts.", field="text")
    text = _COLOUR.re.sub("", text)
    # Letter by letter, because normalising a long run of accents takes quadratic time.
    return _DECOMPOSED.re.sub(lambda found: unicodedata.normalize("NFC", found[0]), text.lstrip("\ufeff"))
