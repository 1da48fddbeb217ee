from django.db import migrations

CREATE = """
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0];
END $$;

CREATE TRIGGER turns_are_append_only BEFORE UPDATE ON agent_turns
FOR EACH ROW EXECUTE FUNCTION refuse_change('A turn is never edited.');

CREATE TRIGGER owner_is_set_once BEFORE UPDATE ON agent_threads
FOR EACH ROW WHEN (NEW.erasure_id IS NULL AND (
    (OLD.user_id IS NOT NULL AND NEW.user_id IS DISTINCT FROM OLD.user_id)
    OR (OLD.project IS NOT NULL AND NEW.project IS DISTINCT FROM OLD.project)
)) EXECUTE FUNCTION refuse_change('A thread''s person and project never change.');

CREATE TRIGGER audit_is_append_only BEFORE UPDATE OR DELETE ON audit_log
FOR EACH ROW EXECUTE FUNCTION refuse_change('An audit entry is never changed.');
"""


class Migration(migrations.Migration):
    dependencies = [("agents_memory", "0001_initial")]
    operations = [migrations.RunSQL([CREATE], "DROP FUNCTION refuse_change CASCADE")]
