from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from foundation.accounts import audit
from foundation.paging import paginate
from foundation.web.forms import Form, choices_with_any, require_valid
from foundation.web.requests import actor_of
from foundation.web.responses import download_response


class AuditForm(Form):
    by = forms.CharField(required=False, label="Who", widget=forms.TextInput({"placeholder": "Who"}))
    action = forms.CharField(
        required=False, widget=forms.Select(choices=choices_with_any("action", audit.AREAS))
    )
    about = forms.CharField(
        required=False, label="Subject", widget=forms.TextInput({"placeholder": "Subject"})
    )
    since = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))


@require_safe
def audit_log(request: HttpRequest) -> HttpResponse:
    form = AuditForm(request.GET)
    entries = audit.list_entries(actor_of(request), **require_valid(form))
    if "csv" in request.GET:
        return download_response(audit.write_csv(entries).encode(), "audit.csv")
    return render(
        request, "accounts/audit.html", {"form": form, "page": paginate(entries, request.GET.get("cursor"))}
    )
