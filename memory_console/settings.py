"""Django's settings, read from the environment. docs/deployment.md lists the variables."""

import os
import re
from datetime import timedelta
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

import dj_database_url
import django_stubs_ext

from memory_console.broker import redis_url
from memory_console.home import Home, load_environment
from memory_console.parts import WEB_SLOTS
from memory_console.startup import StartupError, count_setting

django_stubs_ext.monkeypatch()
load_environment()
_home = Home.current()


def _setting(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


MEMORY_URL = _setting("MEMORY_URL", "http://127.0.0.1:8000").rstrip("/")
MEMORY_EMBEDDING_MODEL = _setting(
    "MEMORY_EMBEDDING_MODEL", "sentence-transformers/all-MiniLM-L6-v2"
)
MEMORY_EMBEDDING_BACKEND = _setting("MEMORY_EMBEDDING_BACKEND", "auto")
if MEMORY_EMBEDDING_BACKEND not in ("auto", "onnx", "sentence-transformers"):
    raise StartupError("MEMORY_EMBEDDING_BACKEND must be auto, onnx or sentence-transformers.")
MEMORY_EMBEDDING_URL = _setting("MEMORY_EMBEDDING_URL")
MEMORY_EMBEDDING_KEY = _setting("MEMORY_EMBEDDING_KEY")
if MEMORY_EMBEDDING_URL and not (
    MEMORY_EMBEDDING_URL.startswith(("http://", "https://")) and _setting("MEMORY_EMBEDDING_MODEL")
):
    raise StartupError(
        "MEMORY_EMBEDDING_URL must be an address such as https://api.openai.com/v1, "
        "and MEMORY_EMBEDDING_MODEL must name a model there."
    )

MEMORY_LLM_URL = _setting("MEMORY_LLM_URL")
MEMORY_LLM_MODEL = _setting("MEMORY_LLM_MODEL")
MEMORY_LLM_KEY = _setting("MEMORY_LLM_KEY")
MEMORY_LLM_TIMEOUT = count_setting("MEMORY_LLM_TIMEOUT", 60, "seconds")
MEMORY_LLM_CONCURRENCY = count_setting("MEMORY_LLM_CONCURRENCY", 4, "requests")
if MEMORY_LLM_URL and not (MEMORY_LLM_URL.startswith(("http://", "https://")) and MEMORY_LLM_MODEL):
    raise StartupError(
        "MEMORY_LLM_URL must be an address such as http://127.0.0.1:11434/v1, "
        "and MEMORY_LLM_MODEL must name a model there."
    )
MEMORY_RECALL_DEADLINE = count_setting("MEMORY_RECALL_DEADLINE", 1000, "milliseconds")
MEMORY_SEARCH_CACHE = count_setting("MEMORY_SEARCH_CACHE", 256, "megabytes", least=0)
MEMORY_ERASED_MINUTES = count_setting("MEMORY_ERASED_MINUTES", 15, "minutes", least=0)

MEMORY_OIDC_ISSUER = _setting("MEMORY_OIDC_ISSUER").rstrip("/")
MEMORY_OIDC_CLIENT_ID = _setting("MEMORY_OIDC_CLIENT_ID")
MEMORY_OIDC_CLIENT_SECRET = _setting("MEMORY_OIDC_CLIENT_SECRET")
MEMORY_OIDC_CLAIM = _setting("MEMORY_OIDC_CLAIM", "email")
MEMORY_OIDC_TENANT = _setting("MEMORY_OIDC_TENANT").lower()
if MEMORY_OIDC_ISSUER and not MEMORY_OIDC_CLIENT_ID:
    raise StartupError("MEMORY_OIDC_ISSUER needs MEMORY_OIDC_CLIENT_ID.")

# The model libraries read these as they are imported.
os.environ.setdefault("HF_HOME", str(_home.path / "models"))
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_url = urlsplit(MEMORY_URL)
if _url.scheme not in ("http", "https") or not _url.hostname:
    raise StartupError("MEMORY_URL must be an address such as https://memory.example.com.")
# With a path in it, the console lives under that prefix.
FORCE_SCRIPT_NAME = _url.path or None
MEMORY_ORIGIN = f"{_url.scheme}://{_url.netloc}"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = _url.path or "/"
SECRET_KEY = _setting("MEMORY_SECRET_KEY") or _home.secret("django")
ALLOWED_HOSTS = [
    *("localhost", "127.0.0.1", "[::1]", _url.hostname),
    *_setting("MEMORY_ALLOWED_HOSTS").replace(",", " ").split(),
]
# None unless it is set: a proxy that does not write X-Forwarded-For passes on a forged one.
try:
    MEMORY_TRUSTED_PROXIES = [
        ip_network(each, strict=False)
        for each in _setting("MEMORY_TRUSTED_PROXIES").replace(",", " ").split()
    ]
except ValueError as error:
    raise StartupError(
        "MEMORY_TRUSTED_PROXIES must list addresses or networks, such as 127.0.0.1,10.0.0.0/8."
    ) from error
CSRF_TRUSTED_ORIGINS = [MEMORY_ORIGIN]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _url.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # Agents beside it need not go by the proxy.
    SECURE_REDIRECT_EXEMPT = [f"^{re.escape(f'{_url.path}/'[1:])}(api/|healthz$)"]
    SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS = 30 * 86400, True
    SILENCED_SYSTEM_CHECKS = ["security.W021"]  # preloading binds a whole domain: not ours to ask
elif _url.hostname in ("localhost", "127.0.0.1", "::1"):
    # These four ask for TLS, which traffic that never leaves the machine does not need.
    SILENCED_SYSTEM_CHECKS = ["security.W004", "security.W008", "security.W012", "security.W016"]
SESSION_ENGINE = "agents_memory.console.sessions"
# Cookies ignore ports, so Django's usual names would clash with other apps on localhost.
SESSION_COOKIE_NAME = "memory_console_session"
CSRF_COOKIE_NAME = "memory_console_csrf"
CSRF_FAILURE_VIEW = "agents_memory.console.errors.csrf_failure"

INSTALLED_APPS = [
    "agents_memory",
    "axes",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "agents_memory.api.timing.time_requests",
    "memory_console.web.serving.name_the_tenant",
    "agents_memory.console.middleware.private_responses",
    "agents_memory.api.otlp.refusals_as_status",
    "agents_memory.api.errors.explain_wrong_methods",
    "agents_memory.api.requests.release_bodies",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "memory_console.urls"

try:
    _database = dj_database_url.parse(_setting("DATABASE_URL", "postgresql:///memory"))
except ValueError as error:
    raise StartupError(
        "DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME."
    ) from error
if _database["ENGINE"] != "django.db.backends.postgresql":
    raise StartupError("DATABASE_URL must name a Postgres server: postgresql://...")
_database["ENGINE"] = "agents_memory.common.database"
_database["OPTIONS"] = {
    "connect_timeout": 5,
    **_database.get("OPTIONS", {}),
    "pool": {"min_size": 1, "max_size": WEB_SLOTS, "timeout": 5, "reconnect_timeout": 3},
}
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# It exists only where Postgres is embedded.
MEMORY_DATABASE_FOLDER = _home.path / "postgres"
REDIS_URL = redis_url()

# A wheel carries these folders inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {"environment": "agents_memory.console.environment.environment"},
    },
    # Only for the API reference, whose template comes with django-ninja.
    {"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True},
]
STATIC_URL = f"{_url.path}/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True  # so that no install needs collectstatic

LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# By name and address together, so that a stranger elsewhere cannot lock an operator out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT, AXES_COOLOFF_TIME = 5, timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False
AXES_LOCKOUT_CALLABLE = "agents_memory.console.lockout.locked_out"
AXES_USERNAME_CALLABLE = "agents_memory.console.lockout.locked_name"
AXES_CLIENT_IP_CALLABLE = "agents_memory.console.lockout.client_address"
AXES_SENSITIVE_PARAMETERS = ["next"]  # an address may name a person
PASSWORD_RESET_TIMEOUT = 24 * 3600
PASSWORD_HASHERS = ["django.contrib.auth.hashers.ScryptPasswordHasher"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"private": {"()": "memory_console.logs.PrivateFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "private"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "axes": {"level": "ERROR"},
        "memory_console.requests": {
            "level": "INFO" if _setting("MEMORY_REQUEST_LOG") == "1" else "WARNING"
        },
        "psycopg.pool": {"level": "ERROR"},
    },
}
