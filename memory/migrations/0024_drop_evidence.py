from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memory", "0023_fill_citations_and_verdicts")]
    operations = [migrations.DeleteModel("Evidence")]
