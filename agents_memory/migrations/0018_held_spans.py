from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents_memory", "0017_passage_changes"),
    ]

    operations = [
        migrations.AddField(
            model_name="tracedcall",
            name="opening",
            field=models.JSONField(db_default=[]),
        ),
        migrations.AddField(
            model_name="tracedcall",
            name="resends",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="waitingspan",
            name="bears_on_thread",
            field=models.BooleanField(db_default=True),
        ),
        migrations.AddField(
            model_name="waitingspan",
            name="outline",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="waitingspan",
            name="was_aside",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddIndex(
            model_name="waitingspan",
            index=models.Index(
                condition=models.Q(("outline", None)), fields=["integration"], name="spans_unread"
            ),
        ),
        migrations.AddIndex(
            model_name="waitingspan",
            index=models.Index(fields=["retry_at"], name="spans_by_time"),
        ),
    ]
