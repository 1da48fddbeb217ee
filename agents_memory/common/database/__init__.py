"""Django's Postgres back end, fitted to connection poolers and to hosts such as Supabase."""
