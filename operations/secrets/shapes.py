"""A finding as it is shown: worked out from its record at each reading, with the secret masked."""

from os.path import commonprefix

from alembic_client.masking import mask, mask_after
from alembic_client.times import format_time
from foundation.accounts.actors import Actor
from memory.access import closed_spaces
from memory.models import Record
from operations.secrets.scanning import Pointer
from operations.secrets.texts import read_texts

BEFORE, AFTER, MAX_EXCERPTS = 80, 160, 3


class Finding(Pointer):
    store: str
    at: str
    excerpts: list[str]


def finding_out(record: Record, actor: Actor) -> Finding:
    records = Record.objects.visible_to(actor).filter(pk=record.pk)
    texts = [text for _, text in read_texts(records, closed_spaces(actor))]
    kinds = {text: found for text in texts if (found := mask(text)[1])}
    return {
        "agent": record.space,
        "id": record.ident,
        "kinds": sorted({kind for found in kinds.values() for kind in found}),
        "store": record.store,
        "at": format_time(record.at),
        "excerpts": [_excerpt(text, mask_after(text, kinds)) for text in list(kinds)[:MAX_EXCERPTS]],
    }


def _excerpt(text: str, masked: str) -> str:
    """Return the text around the first new mask. It is cut after masking, or half a secret could show."""
    at = len(commonprefix([text, masked]))  # noqa: RUF071 (These are no paths.)
    start, end = max(0, at - BEFORE), at + AFTER
    return ("…" if start else "") + " ".join(masked[start:end].split()) + ("…" if end < len(masked) else "")
