from typing import Annotated

import typer
from django.utils import timezone

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, fail, table
from alembic_site.cli.options import Group, Limit
from employees.core.posts import ChatService
from employees.webhooks import services
from employees.webhooks.shapes import DeliveryOut, delivery_out, describe_saved, webhook_out
from foundation.accounts.actors import COMMAND_LINE
from foundation.jobs.runner import carry_out
from foundation.jobs.services import get_job
from operations.digest import write_digest

commands = Group("Post schedules' results and a weekly digest to Slack, Mattermost or Teams.")
Name = Annotated[str, typer.Argument(metavar="NAME")]


@commands.command()
def add(
    name: Name,
    url: Annotated[str, typer.Argument(metavar="URL")],
    digest: Annotated[
        bool | None,
        typer.Option(
            "--digest/--no-digest",
            help="Whether it gets the free digest every Monday. One that is replaced keeps its choice.",
        ),
    ] = None,
    service: Annotated[ChatService | None, typer.Option(help="Default: as its address tells.")] = None,
    as_json: Json = False,
) -> None:
    """Register a webhook, or replace the one of that name."""
    added = services.add_webhook(actor=COMMAND_LINE, name=name, url=url, digest=digest, service=service)
    emit(
        as_json,
        webhook_out(added),
        f"{describe_saved(added)} `alembic webhook digest {added.name}` tries it.",
    )


@commands.command("list")
def list_(as_json: Json = False) -> None:
    """List webhooks."""
    found = [webhook_out(one) for one in services.list_webhooks(COMMAND_LINE)]
    rows = [(one["name"], "weekly" if one["digest"] else "-", one["service"], one["host"]) for one in found]
    emit(as_json, found, table(("Name", "Digest", "Service", "Host"), rows, "No webhooks."))


@commands.command()
def remove(name: Name, as_json: Json = False) -> None:
    """Forget a webhook."""
    services.remove_webhook(actor=COMMAND_LINE, name=name)
    emit(as_json, {"removed": name}, "Removed.")


@commands.command("digest")
def digest_(name: Annotated[str, typer.Argument(metavar="[NAME]")] = "", as_json: Json = False) -> None:
    """Send the last seven days' digest to a webhook now. With no name, only print it."""
    if not name:
        return emit(as_json, {"text": (text := write_digest(timezone.now()))}, text)
    return _deliver(services.send_digest(actor=COMMAND_LINE, name=name, is_woken=False).pk, as_json)


@commands.command()
def retry(job: int, as_json: Json = False) -> None:
    """Send a delivery that failed again. `alembic webhook log` gives its job."""
    _deliver(services.retry_delivery(actor=COMMAND_LINE, job_id=job, is_woken=False).pk, as_json)


def _deliver(key: int, as_json: bool) -> None:
    carry_out(key)
    job = get_job(key, COMMAND_LINE)
    return (
        emit(as_json, delivery_out(job.delivery), "Delivered.") if job.result else fail(job.error or job.note)
    )


@commands.command()
def log(limit: Limit = 20, as_json: Json = False) -> None:
    """List deliveries, newest first."""
    found = [delivery_out(one) for one in services.list_deliveries(COMMAND_LINE)[: limit or None]]
    rows = [
        (
            d["job"],
            d["at"],
            d["webhook"],
            d["kind"],
            d["state"],
            len(d["tries"]),
            d["error"] or _last_outcome(d),
        )
        for d in found
    ]
    emit(
        as_json,
        found,
        table(("Job", "When", "Webhook", "What", "State", "Tries", "Outcome"), rows, "No deliveries."),
    )


def _last_outcome(delivery: DeliveryOut) -> str:
    return delivery["tries"][-1]["outcome"] if delivery["tries"] else ""
