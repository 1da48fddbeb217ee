import os
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from memory_console.tuning import tune_process

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memory_console.settings")
tune_process()

from django.core.wsgi import get_wsgi_application  # noqa: E402 - a heavy import

from agents_memory.retrieval.provider import load_in_background  # noqa: E402

load_in_background()
_django = get_wsgi_application()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    # Django rewrites a byte that is not UTF-8 as "%FF", which is another thread's valid key.
    environ["memory_console.path_bytes"] = environ.get("PATH_INFO", "").encode("latin-1")
    return _django(environ, start_response)
