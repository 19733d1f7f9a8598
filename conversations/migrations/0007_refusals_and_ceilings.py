"""Leave refused turns out of their chats, and put the regional surcharge into the ceilings of waiting jobs."""

from decimal import Decimal

from django.apps.registry import Apps
from django.db import migrations


def leave_out_refusals(apps: Apps, editor: object) -> None:
    messages = apps.get_model("conversations", "Message").objects.filter(turn__stop_reason="refusal")
    apps.get_model("conversations", "Conversation").objects.filter(
        pk__in=messages.values("conversation")
    ).update(anchor_tokens=None)
    messages.update(is_left_out=True)


def raise_ceilings(apps: Apps, editor: object) -> None:
    """The same request could always cost this much. Without it, these would be refused as having become dearer."""

    def raised(amount: Decimal | str) -> Decimal:
        return round(Decimal(amount) * Decimal("1.1"), 10) + Decimal("1e-10")

    waiting = apps.get_model("jobs", "Job").objects.filter(state__in=("queued", "running"))
    for run in apps.get_model("employees", "Run").objects.filter(job__in=waiting):
        run.max_cost_usd = raised(run.max_cost_usd)
        run.save(update_fields=["max_cost_usd"])
    for job in waiting.filter(kind="sessions.distill"):
        job.params["agreed"] = {key: cost and str(raised(cost)) for key, cost in job.params["agreed"].items()}
        job.save(update_fields=["params"])


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0006_bound_thinking"),
        ("employees", "0007_stop_detail"),
        ("jobs", "0006_not_before"),
    ]
    operations = [migrations.RunPython(leave_out_refusals), migrations.RunPython(raise_ceilings)]
