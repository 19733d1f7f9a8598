from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("employees", "0003_ordered_request"),
        ("skills", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="employee",
            name="skills",
            field=models.ManyToManyField(
                help_text="Those that `file` names.", related_name="employees", to="skills.skill"
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="was_blocked",
            field=models.BooleanField(
                default=False,
                help_text="It paused itself for a cause that can be checked, such as the budget.",
            ),
        ),
    ]
