from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from alembic_client.masking import MARK
from foundation.paging import paginate
from foundation.web.forms import Form, bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of
from memory.models import Record
from memory.queries import list_space_names
from memory.shapes import Reference
from operations.erasure.choosing import ChoiceNeeded
from operations.erasure.views import ErasureForm
from operations.secrets import services
from operations.secrets.shapes import Finding, finding_out

SCANS_SHOWN = 10
FINDINGS_SHOWN = 200


class ScanForm(Form):
    agent = forms.CharField(label="Space", required=False, widget=forms.Select)
    after = forms.IntegerField(required=False, min_value=0, max_value=2**63 - 1, widget=forms.HiddenInput)


@form_view
def scans(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    recent = services.list_scans(actor)[:SCANS_SHOWN]
    form = bind(ScanForm, request)
    form.fields["agent"].widget.choices = [
        ("", "Every space that I can read"),
        *((one, one) for one in list_space_names(actor)),
    ]
    if form.is_valid():
        with refusals_on(form):
            space, after = form.cleaned_data["agent"], form.cleaned_data["after"] or 0
            return redirect("job", services.start_scan(actor=actor, space=space, after=after).pk)
    return render_form(request, "secrets/scans.html", form, {"scans": recent})


@form_view
def findings(request: HttpRequest, job_id: int) -> HttpResponse:
    actor = actor_of(request)
    scan = services.get_scan(job_id, actor)
    form, ticked = bind(ErasureForm, request), request.POST.getlist("records")
    at_stake: dict[str, object] = {}
    if form.is_valid():
        with refusals_on(form):
            chosen = [
                Reference(agent=space, id=ident) for space, _, ident in (one.partition(" ") for one in ticked)
            ]
            try:
                erasure = services.erase_findings(
                    actor=actor, job_id=job_id, chosen=chosen, **form.cleaned_data
                )
            except ChoiceNeeded as needed:
                at_stake = {"shared": needed.records, "shared_total": needed.total}
                raise
            return redirect("job", erasure.pk)
    records = services.list_findings(scan, actor)
    page = paginate(records, request.GET.get("cursor"), FINDINGS_SHOWN)
    rows = [_row(record, finding_out(record, actor)) for record in page.rows]
    context = {"scan": scan, "page": page, "rows": rows, "ticked": ticked, "left": records.count()}
    return render_form(request, "secrets/findings.html", form, context | at_stake)


def _row(record: Record, finding: Finding) -> dict[str, object]:
    return {
        "record": record,
        "key": f"{record.space} {record.ident}",
        "kinds": finding["kinds"],
        "excerpts": [MARK.split(excerpt) for excerpt in finding["excerpts"]],
    }
