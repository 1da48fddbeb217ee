import os
from collections.abc import Iterable
from importlib import import_module
from wsgiref.types import StartResponse, WSGIEnvironment

from memory_console.tuning import tune_process

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memory_console.settings")
tune_process()

from django.conf import settings  # noqa: E402 - heavy imports
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.urls import is_valid_path  # noqa: E402

from agents_memory.search.provider import load_in_background  # noqa: E402

load_in_background()
_django = get_wsgi_application()

from agents_memory.search.snapshots import refresh_in_background  # noqa: E402
from memory_console.tidying import keep_tidy  # noqa: E402
from memory_console.web.serving import Server  # noqa: E402 - it needs Django to be set up

_server = Server(_django)
import_module(settings.ROOT_URLCONF)
keep_tidy()
refresh_in_background()


def _without_prefix(path: str) -> str:
    """Some proxies pass the prefix on and some strip it, and it may be a route's first word too."""
    prefix = settings.FORCE_SCRIPT_NAME
    if not prefix or not f"{path}/".startswith(f"{prefix}/"):
        return path
    rest = path.removeprefix(prefix) or "/"
    is_route = rest.startswith("/static/") or is_valid_path(rest)
    return rest if is_route or not is_valid_path(path) else path


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    environ["PATH_INFO"] = _without_prefix(environ.get("PATH_INFO", ""))
    # Django rewrites a byte that is not UTF-8 as "%FF", which is another thread's valid key.
    environ["memory_console.path_bytes"] = environ["PATH_INFO"].encode("latin-1")
    return _server(environ, start_response)
