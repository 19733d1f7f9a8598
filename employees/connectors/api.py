from django.http import HttpRequest
from ninja import Query, Router, Schema, Status

from employees.connectors import services, signin
from employees.connectors.client import Address
from employees.connectors.shapes import ConnectorOut, connector_out
from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import absolute_url, actor_of

router = Router(tags=["connectors"])


class ConnectorIn(Strict):
    name: Text
    url: Text
    headers: dict[Text, Text] = {}
    allow: list[Text] = []


class AllowanceIn(Strict):
    tool: Text
    allowed: bool
    fingerprint: Text = ""


class SignInIn(Strict):
    client_id: Text = ""
    client_secret: Text = ""


class SignInOut(Schema):
    url: str
    redirect_uri: str


class RedirectIn(Strict):
    redirected_to: Text


@router.get("/connectors", response=Listing[ConnectorOut])
def list_connectors(request: HttpRequest, paging: Query[Paging]) -> Listing[ConnectorOut]:
    return paging.take(services.list_connectors()).listing(connector_out)


@router.post("/connectors", response={201: ConnectorOut})
def add_connector(request: HttpRequest, body: ConnectorIn) -> Status[ConnectorOut]:
    """Register a connector over streamable HTTP. Only the server's command line can register a command."""
    address = Address(body.url, body.headers)
    added = services.add_connector(actor=actor_of(request), name=body.name, address=address, allow=body.allow)
    return Status(201, connector_out(added))


@router.post("/connectors/{name}/check", response=ConnectorOut)
def check_connector(request: HttpRequest, name: str) -> ConnectorOut:
    return connector_out(services.check_connector(actor=actor_of(request), name=name))


@router.post("/connectors/{name}/sign-in", response=SignInOut)
def begin_sign_in(request: HttpRequest, name: str, body: SignInIn) -> signin.SignIn:
    """Begin a sign-in by OAuth. To finish it, open `url` in a browser where you are signed in to the dashboard."""
    callback = absolute_url(request, signin.CALLBACK_PATH)
    return signin.begin_sign_in(actor=actor_of(request), name=name, callback=callback, **body.model_dump())


@router.post("/connector-sign-ins", response=ConnectorOut)
def finish_sign_in(request: HttpRequest, body: RedirectIn) -> ConnectorOut:
    """Finish a sign-in that you began, with the whole address that the provider sent the browser to."""
    return connector_out(signin.finish_sign_in(actor=actor_of(request), redirected_to=body.redirected_to))


@router.post("/connectors/{name}/allowances", response=ConnectorOut)
def set_allowed(request: HttpRequest, name: str, body: AllowanceIn) -> ConnectorOut:
    """Set whether a tool runs without asking. It is refused if `fingerprint` is given, and no longer the tool's."""
    return connector_out(
        services.set_allowed(
            actor=actor_of(request), name=name, tool=body.tool, allowed=body.allowed, seen=body.fingerprint
        )
    )


@router.delete("/connectors/{name}", response={204: None})
def remove_connector(request: HttpRequest, name: str) -> Status[None]:
    services.remove_connector(actor=actor_of(request), name=name)
    return Status(204, None)
