from django.http import HttpRequest
from ninja import File, Router, Schema, UploadedFile

from alembic_client.errors import Invalid
from alembic_client.text import clean
from extractors.triage import services
from extractors.triage.core.issues import MAX_BYTES, Issue, make_issue, read_issues
from extractors.triage.core.verdict import Verdict
from foundation.paging import Listing

router = Router(tags=["triage"])


class TriageIn(Schema):
    """Other keys are ignored, so that GitHub's JSON can be sent as it is."""

    text: str | None = None
    title: str | None = None
    body: str | None = None
    number: int | None = None


@router.post("/triage", response=Verdict | Listing[Verdict])
def triage(request: HttpRequest, given: TriageIn) -> Verdict | Listing[Verdict]:
    """Triage one issue given as `title` and `body`, or whatever a file may hold given as `text`."""
    if (given.text is None) == (given.title is None and given.body is None):
        raise Invalid("Send either 'text', or 'title' and 'body'.")
    if given.text is not None:
        return _answer(read_issues(clean(given.text).encode()))
    return _answer(make_issue(given.title or "", given.body or "", given.number))


@router.post("/triage/file", response=Verdict | Listing[Verdict])
def triage_file(request: HttpRequest, file: File[UploadedFile]) -> Verdict | Listing[Verdict]:
    """Triage the issues in a text, Markdown, CSV, JSON or JSON Lines file."""
    return _answer(read_issues(file.read(MAX_BYTES + 1), file.name or ""))


def _answer(issues: Issue | list[Issue]) -> Verdict | Listing[Verdict]:
    result = services.triage(issues)
    return {"items": result, "next": None} if isinstance(result, list) else result
