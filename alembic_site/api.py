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


# Generated clients name their methods by the operations' ids, so these don't follow the names of modules.
_OPERATION_PREFIXES = {
    "coding_agents.api": "employees_tools_api",
    "distillation.api": "sessions_distill_api",
    "operations.erasure.api": "alembic_site_erasure_api",
    "operations.readiness": "alembic_site_readiness",
}


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        module = _OPERATION_PREFIXES.get(operation.view_func.__module__, operation.view_func.__module__)
        return f"{module}.{operation.view_func.__name__}".replace(".", "_")

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """Return the OpenAPI schema, with the error response added to each route.

        Any route can be refused, and always in the same shape.
        """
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
    "memory.reports.api",
    "memory.anchors.api",
    "memory.anchors.why.api",
    "memory.cues.api",
    "operations.audit.api",
    "operations.budgets.api",
    "operations.progress.api",
    "operations.retention.api",
    "operations.demo.api",
    "operations.erasure.api",
    "operations.moving.api",
    "operations.secrets.api",
    "operations.readiness",
    "operations.doctor.api",
    "foundation.jobs.api",
    "foundation.uploads.api",
    "foundation.gateway.api",
    "operations.opening.api",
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
