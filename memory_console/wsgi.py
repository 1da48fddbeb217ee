import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memory_console.settings")
application = get_wsgi_application()

from agents_memory.retrieval.provider import load_in_background  # noqa: E402 - needs Django set up

load_in_background()
