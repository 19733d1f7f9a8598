import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memory", "0016_hand_over_shared_records")]
    operations = [
        migrations.DeleteModel("Share"),
        migrations.RenameModel("Handover", "Share"),
        migrations.AlterField(
            "share",
            "original",
            models.ForeignKey("memory.record", django.db.models.deletion.DO_NOTHING, related_name="shares"),
        ),
        migrations.AddConstraint(
            "share",
            models.UniqueConstraint(
                condition=models.Q(is_handover=True), fields=("original",), name="handed_over_once"
            ),
        ),
    ]
