"""A settled call with no usage was charged its highest cost."""

from django.apps.registry import Apps
from django.db import migrations


def mark_estimates(apps: Apps, editor: object) -> None:
    apps.get_model("gateway", "Call").objects.filter(state="settled", input_tokens=None).update(
        is_estimate=True
    )


class Migration(migrations.Migration):
    dependencies = [("gateway", "0003_estimates_and_corrections")]
    operations = [migrations.RunPython(mark_estimates)]
