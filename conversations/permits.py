"""Making one step's tool calls: which must wait for a person, and never making one twice."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from alembic_client.errors import AlembicError
from conversations.core.context import NOT_RUN
from conversations.models import Message, Permit, PermitState
from employees.connectors.models import McpServer
from employees.connectors.services import refresh
from employees.connectors.tools import ConnectorTool
from employees.tools.base import Tool
from employees.tools.registry import ToolResult
from foundation.db import save_changes
from foundation.gateway.messages import ToolCall
from foundation.jobs.lease import Later, Lease, Stopped

EXPIRES_AFTER = timedelta(hours=24)
_UNUSED = (PermitState.WAITING, PermitState.ALLOWED)
_PRIVATE = "This chat has read private memory, so every call to a connector waits."
_CHANGED = "The connector or its tool changed while this call waited."


def make_calls(
    lease: Lease,
    message: Message,
    asked: Sequence[ToolCall],
    tools: Mapping[str, Tool],
    call: Callable[[ToolCall], ToolResult],
) -> list[ToolResult]:
    """Make a step's tool calls once all are decided. Until then it raises Later, and holds no worker.

    If the turn is stopped meanwhile, no further connector is called, and the results so far are returned.
    """
    refusals = _issue_permits(message, asked, tools)
    waiting = message.permits.filter(state=PermitState.WAITING)
    waiting.filter(expires_at__lte=timezone.now()).update(state=PermitState.EXPIRED)
    if first := waiting.first():
        lease.renew(inline=False)  # It outlives the command that began it.
        raise Later(
            (first.expires_at - timezone.now()).total_seconds(), "Waiting for a person to allow a call."
        )
    permits = {permit.position: permit for permit in message.permits.all()}
    results: list[ToolResult] = []
    try:
        for position, one in enumerate(asked):
            permit = permits.get(position)
            results.append(refusals.get(position) or (_use(lease, permit, call) if permit else call(one)))
    except Stopped:
        if not results:
            raise
    return results + [ToolResult(NOT_RUN, is_error=True)] * (len(asked) - len(results))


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
        permit.refresh_from_db()
        return ToolResult(permit.without_result.text, permit.without_result.is_error)
    result = call(permit.call)
    save_changes(permit, state=PermitState.FAILED if result.is_error else PermitState.ENDED)
    lease.held.update(note="")
    return result
