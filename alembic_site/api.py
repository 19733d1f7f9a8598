"""The REST API's root. `GateMiddleware` has checked the token before anything here runs."""

from importlib.metadata import version
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.security import HttpBearer

from alembic_client.errors import AlembicError, Invalid
from alembic_client.files.jsonl import parse_json
from alembic_site.moved import MOVED, translate
from foundation.accounts.actors import Actor
from foundation.core.validation import describe
from foundation.web.requests import actor_of
from foundation.web.responses import error_response, refusal_response


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        return actor_of(request)


class ObjectParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        body = parse_json(request.body)
        if not isinstance(body, dict):
            raise Invalid("The body must be a JSON object.")
        return body


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Generated clients name their methods by these, so they stay as they were when a route's code moves."""
        module = translate(operation.view_func.__module__, {new: old for old, new in MOVED.items()})
        return f"{module}.{operation.view_func.__name__}".replace(".", "_")

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """Any route can be refused, and always in the same shape."""
        schema = super().get_openapi_schema(**options)
        shape = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
        schema["components"]["schemas"]["Refusal"] = shape
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
        for operation in (operation for item in schema["paths"].values() for operation in item.values()):
            responses = {str(status): response for status, response in operation["responses"].items()}
            operation["responses"] = responses | {"4XX": {"description": "Refused", "content": content}}
        return schema


api = Api(
    title="Alembic",
    version=version("alembic-hermes"),
    auth=Bearer(),
    parser=ObjectParser(),
    docs_url=None,
    urls_namespace="api",
)
for module in (
    "memory.api",
    "memory.spaces.api",
    "memory.projects.api",
    "skills.api",
    "employees.api",
    "employees.schedules.api",
    "employees.connectors.api",
    "employees.webhooks.api",
    "conversations.api",
    "coding_agents.api",
    "extractors.triage.api",
    "extractors.notes.api",
    "sessions.api",
    "sessions.capture.api",
    "sessions.local.api",
    "distillation.api",
    "memory.review.api",
    "operations.budgets.api",
    "operations.demo.api",
    "operations.erasure.api",
    "operations.moving.api",
    "operations.secrets.api",
    "operations.readiness",
    "operations.doctor.api",
    "foundation.jobs.api",
    "foundation.uploads.api",
    "foundation.gateway.api",
    "foundation.accounts.api",
):
    api.add_router("", f"{module}.router")

api.exception_handler(AlembicError)(refusal_response)


@api.exception_handler(ValidationError)
def invalid_input(request: HttpRequest, error: ValidationError) -> HttpResponse:
    # Ninja begins each place with the part of the request and, for a body, our parameter's name.
    errors = [{**one, "loc": one["loc"][2 if one["loc"][0] == "body" else 1 :]} for one in error.errors]
    return error_response(request, describe(errors), 422)


@api.exception_handler(HttpError)
def unreadable_request(request: HttpRequest, error: HttpError) -> HttpResponse:
    if isinstance(error.__cause__, AlembicError):
        return refusal_response(request, error.__cause__)
    return error_response(request, str(error), error.status_code)
