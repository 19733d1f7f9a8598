from django.db import migrations

import foundation.db


class Migration(migrations.Migration):
    dependencies = [("employees", "0002_schedules")]
    operations = [migrations.AlterField("run", "request", foundation.db.OrderedJSONField())]
