"""Leave refused turns out of their chats, drop old thinking, and raise the ceilings of waiting jobs."""

from decimal import Decimal

from django.apps.registry import Apps
from django.db import migrations


def leave_out_refusals(apps: Apps, editor: object) -> None:
    messages = apps.get_model("conversations", "Message").objects.filter(turn__stop_reason="refusal")
    apps.get_model("conversations", "Conversation").objects.filter(
        pk__in=messages.values("conversation")
    ).update(anchor_tokens=None)
    messages.update(is_left_out=True)


def drop_thinking(apps: Apps, editor: object) -> None:
    """It is never sent again, and its signatures may hold text that has been erased."""

    def kept(blocks: list[dict[str, object]]) -> list[dict[str, object]]:
        return [one for one in blocks if one.get("type") not in ("thinking", "redacted_thinking")]

    for message in apps.get_model("conversations", "Message").objects.filter(role="assistant").iterator():
        if (blocks := kept(message.blocks)) != message.blocks:
            message.blocks = blocks
            message.save(update_fields=["blocks"])
    for call in apps.get_model("gateway", "Call").objects.filter(response__isnull=False).iterator():
        content = call.response.get("content") if isinstance(call.response, dict) else None
        if (
            isinstance(content, list)
            and all(isinstance(one, dict) for one in content)
            and kept(content) != content
        ):
            call.response["content"] = kept(content)
            call.save(update_fields=["response"])


def raise_ceilings(apps: Apps, editor: object) -> None:
    """The same request could always cost this much. Without it, these would be refused as having become dearer."""

    def raised(amount: Decimal | str) -> Decimal:
        return round(Decimal(amount) * Decimal("1.1"), 10) + Decimal("1e-10")

    waiting = apps.get_model("jobs", "Job").objects.filter(state__in=("queued", "running"))
    for model in (apps.get_model("employees", "Run"), apps.get_model("conversations", "Turn")):
        for turn in model.objects.filter(job__in=waiting, max_cost_usd__isnull=False):
            turn.max_cost_usd = raised(turn.max_cost_usd or "0")
            turn.save(update_fields=["max_cost_usd"])
    for job in waiting.filter(kind="sessions.distill"):
        job.params["agreed"] = {key: cost and str(raised(cost)) for key, cost in job.params["agreed"].items()}
        job.save(update_fields=["params"])


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0006_bound_thinking"),
        ("employees", "0007_stop_detail"),
        ("gateway", "0005_request_ids_and_listed_models"),
        ("jobs", "0006_not_before"),
    ]
    operations = [
        migrations.RunPython(leave_out_refusals),
        migrations.RunPython(drop_thinking),
        migrations.RunPython(raise_ceilings),
    ]
