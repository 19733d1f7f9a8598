from typing import Any

from django.db import migrations, models


def name_services(apps: Any, schema_editor: Any) -> None:
    """Go by the host, since the address is encrypted."""
    webhooks = apps.get_model("employees", "Webhook").objects
    webhooks.filter(host__iregex=r"(^|[./])slack(-gov)?\.com(:[0-9]+)?$").update(service="slack")
    teams = r"\.(logic\.azure\.com|api\.powerplatform\.com|webhook\.office\.com)(:[0-9]+)?$"
    webhooks.filter(host__iregex=teams).update(service="teams")


class Migration(migrations.Migration):
    dependencies = [("employees", "0010_schedules_await_their_owners")]

    operations = [
        migrations.AddField(
            model_name="webhook",
            name="service",
            field=models.CharField(
                default="mattermost", help_text="In whose format it gets posts.", max_length=10
            ),
        ),
        migrations.RunPython(name_services, migrations.RunPython.noop),
    ]
