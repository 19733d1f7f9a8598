"""Keep which of a project's former names only private spaces knew."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memory", "0035_words_of_identifiers")]
    operations = [
        migrations.AddField(
            model_name="projectname",
            name="is_private",
            field=models.BooleanField(default=False, help_text="Not all who see the project knew this name."),
        ),
    ]
