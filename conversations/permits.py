"""Making one step's tool calls: which must wait for a person, and never making one twice."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from alembic_client.errors import AlembicError
from conversations.models import Message, Permit, PermitState
from employees.connectors.models import McpServer
from employees.connectors.services import refresh
from employees.connectors.tools import ConnectorTool
from employees.tools.base import Tool
from employees.tools.registry import ToolResult
from foundation.gateway.messages import ToolCall
from foundation.jobs.lease import Later, Lease

EXPIRES_AFTER = timedelta(hours=24)
_UNUSED = (PermitState.WAITING, PermitState.ALLOWED)
_PRIVATE = "This chat has read private memory, so every call to a connector waits."
_CHANGED = "The connector or its tool changed while this call waited."
_REFUSALS: dict[str, str] = {
    PermitState.DENIED: "Not run: {} denied this call. Don't try it again unless you are asked to.",
    PermitState.EXPIRED: "Not run: nobody allowed this call in time.",
    PermitState.USED: "This call was begun, and its result was lost when the worker stopped. "
    "It may have had its effect, so it was not repeated.",
    PermitState.ENDED: "This call was made and came back, but its result was lost when the worker stopped. "
    "It was not repeated.",
}


def make_calls(
    lease: Lease,
    message: Message,
    asked: Sequence[ToolCall],
    tools: Mapping[str, Tool],
    call: Callable[[ToolCall], ToolResult],
) -> list[ToolResult]:
    """Make a step's tool calls once all are decided. Until then it raises Later, and holds no worker."""
    refusals = _issue_permits(message, asked, tools)
    waiting = message.permits.filter(state=PermitState.WAITING)
    waiting.filter(expires_at__lte=timezone.now()).update(state=PermitState.EXPIRED)
    if first := waiting.first():
        lease.renew(inline=False)  # It outlives the command that began it.
        raise Later(
            (first.expires_at - timezone.now()).total_seconds(), "Waiting for a person to allow a call."
        )
    permits = {permit.position: permit for permit in message.permits.all()}
    return [
        refusals.get(position) or (_use(lease, permits[position], call) if position in permits else call(one))
        for position, one in enumerate(asked)
    ]


def _issue_permits(
    message: Message, asked: Sequence[ToolCall], tools: Mapping[str, Tool]
) -> dict[int, ToolResult]:
    """Returns the results of the calls to connectors that can't be made. Hours may have passed since the last pass."""
    issued, refusals = {permit.position: permit for permit in message.permits.all()}, {}
    servers: dict[str, McpServer] = {}
    for position, one in enumerate(asked):
        permit = issued.get(position)
        if (permit and permit.state not in _UNUSED) or not isinstance(
            tool := tools.get(one.name), ConnectorTool
        ):
            continue
        try:
            tool.check_input(one.input)
            if tool.server.name not in servers:  # An allowance is for the tool as it was described then.
                servers[tool.server.name] = refresh(tool.server)
            server = servers[tool.server.name]
            terms = server.digest_terms(tool.own_name)
            is_changed = server.locked != tool.server.locked or (permit and permit.terms != terms)
            failure = server.error or (_CHANGED if is_changed else "")
        except AlembicError as error:
            failure = str(error)
        except Exception:  # Such as a `$ref` that leads nowhere.
            failure = "The tool's schema can't be used to check this input."
        if failure:
            refusals[position] = ToolResult(f"Not run. {failure}", is_error=True)
            continue
        reason = _find_reason_to_wait(message, server, tool.own_name)
        ruling = {
            "state": PermitState.WAITING if reason else PermitState.ALLOWED,
            "reason": reason,
            "expires_at": timezone.now() + EXPIRES_AFTER,
        }
        if not permit:
            message.permits.get_or_create(
                position=position, defaults={"turn": message.turn, "terms": terms, **ruling}
            )
        elif reason:
            message.permits.filter(position=position, state=PermitState.ALLOWED, decided_by="").update(
                **ruling
            )
    return refusals


def _find_reason_to_wait(message: Message, server: McpServer, tool: str) -> str:
    if message.conversation.private_spaces:
        return _PRIVATE
    if server.allows(tool):
        return ""
    if tool in server.allowed:
        return "The tool has changed since an admin allowed it."
    return "No admin has allowed this tool to run freely."


def _use(lease: Lease, permit: Permit, call: Callable[[ToolCall], ToolResult]) -> ToolResult:
    with transaction.atomic():
        lease.renew(note=f"Calling {permit.call.name}.")
        is_ours = Permit.objects.filter(pk=permit.pk, state=PermitState.ALLOWED).update(
            state=PermitState.USED
        )
    if not is_ours:
        return ToolResult(
            _REFUSALS.get(permit.state, _REFUSALS[PermitState.USED]).format(permit.decided_by), is_error=True
        )
    result = call(permit.call)
    Permit.objects.filter(pk=permit.pk).update(state=PermitState.ENDED)
    lease.renew(note="")
    return result
