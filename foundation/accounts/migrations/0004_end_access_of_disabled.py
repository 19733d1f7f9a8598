"""End the sign-ins and tokens of people who are disabled already, so that enabling them revives none."""

from django.apps.registry import Apps
from django.db import migrations
from django.utils import timezone


def end_access(apps: Apps, editor: object) -> None:
    apps.get_model("accounts", "User").objects.filter(is_active=False).update(times_disabled=1)
    tokens = apps.get_model("accounts", "Token").objects.filter(user__is_active=False, revoked_at=None)
    tokens.update(revoked_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_times_disabled")]
    operations = [migrations.RunPython(end_access)]
