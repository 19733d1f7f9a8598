from django.apps.registry import Apps
from django.db import migrations, models
from django.utils import timezone

MAKERS = models.JSONField(
    default=list, help_text="Who made it, and then who made the token that they used. Empty if unknown."
)


def end_what_disabled_admins_may_hold(apps: Apps, editor: object) -> None:
    """Makers were not recorded, so any borrowed token or link may be that of an admin who is disabled."""
    if apps.get_model("accounts", "User").objects.filter(role="admin", is_active=False).exists():
        tokens = apps.get_model("accounts", "Token").objects.filter(is_borrowed=True, revoked_at=None)
        tokens.update(revoked_at=timezone.now())
        apps.get_model("accounts", "Invitation").objects.exclude(user=None).delete()


class Migration(migrations.Migration):
    dependencies = [("accounts", "0007_laptop_scope")]

    operations = [
        migrations.AddField("invitation", "makers", MAKERS.clone()),
        migrations.AddField("token", "makers", MAKERS.clone()),
        migrations.RunPython(end_what_disabled_admins_may_hold, migrations.RunPython.noop),
    ]
