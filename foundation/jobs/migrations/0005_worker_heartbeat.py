from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_hide_previews")]
    operations = [
        migrations.AlterModelTable("Pulse", "jobs_pulse"),
        migrations.RenameModel("Pulse", "WorkerHeartbeat"),
    ]
