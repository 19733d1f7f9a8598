"""Empty the search index, whose terms now include the words inside identifiers.

The start that migrates then fills it, in batches that survive an interruption.
"""

from django.db import migrations

from memory import index


class Migration(migrations.Migration):
    dependencies = [("memory", "0034_session_surveys")]
    operations = [migrations.RunPython(lambda apps, editor: index.empty())]
