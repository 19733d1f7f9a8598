"""Text for a team's chat, in the JSON that Slack and Mattermost both take."""

import html

from alembic_client.masking import mask
from alembic_client.text import printable

MAX_CHARACTERS = 15_000
_GAP = "\N{ZERO WIDTH SPACE}"


def build_post(text: str) -> dict[str, object]:
    """Build a post that mentions nobody and fetches nothing: `<!here>`, `@here` and images stay text."""
    text = (
        html.escape(printable(mask(text)[0]), quote=False).replace("@", f"@{_GAP}").replace("![", f"!{_GAP}[")
    )
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}\n[Cut here. The rest is in Alembic.]"
    return {"text": text, "unfurl_links": False, "unfurl_media": False}
