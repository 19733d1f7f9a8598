from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from foundation.web.requests import actor_of
from foundation.web.responses import download_response
from memory.documents.adrs import write_adr
from memory.queries import list_records


@require_safe
def download_adr(request: HttpRequest, pk: int) -> HttpResponse:
    adr = write_adr(get_object_or_404(list_records(actor=actor_of(request)), pk=pk))
    return download_response(adr["text"].encode(), adr["name"])
