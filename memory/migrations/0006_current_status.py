from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memory", "0005_bases_and_remnants"), ("conversations", "0002_bases_of_write_backs")]
    operations = [
        migrations.AlterModelTable("Standing", "memory_standing"),
        migrations.RenameModel("Standing", "CurrentStatus"),
    ]
