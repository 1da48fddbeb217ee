from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents_memory", "0005_troubles"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["agent", "at"], name="passages_by_time"),
        ),
    ]
