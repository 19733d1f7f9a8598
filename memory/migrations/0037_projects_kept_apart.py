from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0036_private_project_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="apart_from",
            field=models.JSONField(
                default=list, help_text="The keys of the projects that a person said it is not."
            ),
        ),
    ]
