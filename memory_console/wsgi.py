import os
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memory_console.settings")
_django = get_wsgi_application()

from agents_memory.retrieval.provider import load_in_background  # noqa: E402 - needs Django set up

load_in_background()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    # Django rewrites a byte that is not UTF-8 as "%FF", which is another thread's valid key.
    environ["memory_console.path_bytes"] = environ.get("PATH_INFO", "").encode("latin-1")
    return _django(environ, start_response)
