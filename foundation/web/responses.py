from collections.abc import AsyncIterator, Iterable
from typing import IO

from asgiref.sync import sync_to_async
from django.contrib import messages
from django.core.handlers.asgi import ASGIRequest
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from alembic_client.errors import AlembicError
from alembic_client.files.exports import Output, write_zip
from foundation.web.requests import is_api, is_htmx

_HEADINGS = {403: "Not allowed", 404: "Not found", 500: "Something broke"}


def error_response(request: HttpRequest, message: str, status: int, **details: object) -> HttpResponse:
    if is_api(request):
        return JsonResponse({"detail": message, **details}, status=status)
    context = {"heading": _HEADINGS.get(status, "That didn't work"), "message": message}
    return render(request, "_error.html" if is_htmx(request) else "error.html", context, status=status)


def refusal_response(request: HttpRequest, error: AlembicError) -> HttpResponse:
    response = error_response(request, str(error), error.status, **error.details())
    for name, value in error.headers.items():
        response[name] = value
    return response


def show_refusal(request: HttpRequest, error: AlembicError) -> None:
    """Show a refusal at the top of the page that follows.

    This is for a button, which has no field to show it beside.
    """
    messages.warning(request, str(error))
    request.was_refused = True  # type: ignore[attr-defined]


def download_response(content: bytes, path: str) -> HttpResponse:
    """Return a file as an attachment of no known type, so that a browser never runs someone's file as our
    page.
    """
    disposition = content_disposition_header(True, path.rpartition("/")[2]) or "attachment"
    return HttpResponse(content, "application/octet-stream", headers={"Content-Disposition": disposition})


def zip_response(request: HttpRequest, outputs: Iterable[Output], filename: str) -> FileResponse:
    archive = write_zip(outputs)
    response = FileResponse(archive, as_attachment=True, filename=filename)
    if isinstance(request, ASGIRequest):  # Under ASGI, Django would read a plain file into memory whole.
        response.streaming_content = _blocks(archive)
    return response


async def _blocks(stream: IO[bytes]) -> AsyncIterator[bytes]:
    while block := await sync_to_async(stream.read)(2**20):
        yield block
