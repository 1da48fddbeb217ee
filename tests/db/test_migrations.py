from memory_console.embedded import preparing
from tests.db.site import run_command


def test_the_web_server_starts_early_only_with_no_migration_to_wait_for(
    database_url, monkeypatch, tmp_path
):
    monkeypatch.setenv("DATABASE_URL", database_url)
    assert preparing.tables_are_current()
    (tmp_path / "9999_later.py").touch()
    monkeypatch.setattr(preparing, "MIGRATIONS", tmp_path)
    assert not preparing.tables_are_current()


def test_the_migrations_match_the_models():
    assert "No changes" in run_command("makemigrations", "--check", "--dry-run")
