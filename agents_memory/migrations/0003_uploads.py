import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents_memory", "0002_triggers"),
    ]

    operations = [
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("rounds", models.PositiveSmallIntegerField(db_default=0)),
                ("retry_at", models.DateTimeField(null=True)),
                ("failed_with", models.TextField(null=True)),
                ("error", models.TextField(null=True)),
                ("actor", models.TextField()),
                ("name", models.TextField()),
                ("size", models.BigIntegerField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("preview", "Preview"),
                            ("importing", "Importing"),
                            ("done", "Done"),
                            ("stopped", "Stopped"),
                        ],
                        default="preview",
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                ("report", models.JSONField(default=dict)),
                ("share", models.FloatField(default=0)),
            ],
            options={
                "db_table": "uploads",
            },
        ),
        migrations.CreateModel(
            name="UploadPiece",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("data", models.BinaryField()),
            ],
            options={
                "db_table": "upload_pieces",
            },
        ),
        migrations.RemoveConstraint(
            model_name="digest",
            name="digest_of_day",
        ),
        migrations.AddField(
            model_name="digest",
            name="is_note",
            field=models.BooleanField(default=False),
        ),
        migrations.AddConstraint(
            model_name="digest",
            constraint=models.UniqueConstraint(
                fields=("bucket", "day", "is_note"), name="digest_of_day"
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="integration",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents_memory.integration",
            ),
        ),
        migrations.AddField(
            model_name="uploadpiece",
            name="upload",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="pieces",
                to="agents_memory.upload",
            ),
        ),
        migrations.AddConstraint(
            model_name="uploadpiece",
            constraint=models.UniqueConstraint(fields=("upload", "number"), name="piece_number"),
        ),
    ]
