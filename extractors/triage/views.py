from django import forms
from django.http import HttpRequest, HttpResponse

from alembic_client.errors import Invalid
from extractors.triage import services
from extractors.triage.core.issues import MAX_BYTES, Issue, read_issues
from extractors.triage.core.report import LACKS, explain
from extractors.triage.core.verdict import TriageEvidence, Verdict
from foundation.web.forms import Form, LongText, bind, form_view, refusals_on, render_form
from foundation.web.once import changes_nothing

MAX_SHOWN = 500


class TriageForm(Form):
    text = LongText(label="Issue", required=False, rows=12, placeholder="The first line is the title.")
    files = forms.FileField(required=False)  # type: ignore[assignment]


@changes_nothing
@form_view
def triage(request: HttpRequest) -> HttpResponse:
    form = bind(TriageForm, request)
    context: dict[str, object] = {}
    if form.is_valid():
        with refusals_on(form):
            result = services.triage(_read(request, form.cleaned_data["text"]))
            verdicts = result if isinstance(result, list) else [result]
            shown = [_card(verdict) for verdict in verdicts[:MAX_SHOWN]]
            context = {"results": shown, "total": len(verdicts), "file": request.FILES.get("files")}
    return render_form(request, "triage/triage.html", form, context)


def _card(verdict: Verdict) -> tuple[Verdict, list[object], list[str]]:
    conclusions: list[object] = [
        (*facts, list(map(_marked, evidence))) for *facts, evidence in explain(verdict)
    ]
    return verdict, conclusions, [LACKS[detail] for detail in verdict["missing"]]


def _marked(evidence: TriageEvidence) -> dict[str, object]:
    quote, start = evidence["quote"], evidence["offset"]
    return {**evidence, "before": quote[:start], "after": quote[start + len(evidence["words"]) :]}


def _read(request: HttpRequest, text: str) -> Issue | list[Issue]:
    """Read the issues from the form. A file wins over the text, which may be left over from the last try."""
    files = request.FILES.getlist("files")
    if len(files) > 1:
        raise Invalid("Choose one file. For many issues, use CSV or JSON Lines.", field="files")
    try:
        return (
            read_issues(files[0].read(MAX_BYTES + 1), files[0].name or "")
            if files
            else read_issues(text.encode())
        )
    except Invalid as error:
        error.field = "files" if files else "text"
        raise
