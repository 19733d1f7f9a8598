"""Settings come from the environment; docs/server.md lists the variables. Importing this writes nothing."""

from pathlib import Path
from urllib.parse import urlsplit

from django.utils.functional import SimpleLazyObject

from alembic_site import config

_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent  # A wheel, or a checkout.

config.turn_off_telemetry()

HOME = config.home()
PUBLIC_URL = config.url("ALEMBIC_PUBLIC_URL", "https", "http").rstrip("/")
REDIS_URL = config.url("ALEMBIC_REDIS_URL", "redis", "rediss")
IS_ONE_MACHINE = not (PUBLIC_URL or REDIS_URL or config.text("ALEMBIC_DATABASE_URL"))
FALLBACK_MODEL = config.text("ALEMBIC_FALLBACK_MODEL")
EMBEDDING_MODEL = config.text("ALEMBIC_EMBEDDING_MODEL", "Xenova/all-MiniLM-L6-v2")
MONTHLY_BUDGET_USD = config.number("ALEMBIC_MONTHLY_BUDGET_USD", 25)
MAX_UPLOAD_BYTES = int(config.number("ALEMBIC_MAX_UPLOAD_MB", 8192) * 2**20)
REQUESTS_PER_MINUTE = config.number("ALEMBIC_REQUESTS_PER_MINUTE", 12_000)
OIDC_ISSUER, OIDC_CLIENT_ID, OIDC_CLIENT_SECRET = config.oidc()

DEBUG = False
SECRET_KEY = SimpleLazyObject(config.secret_key)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
DATABASES = {"default": config.database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ROOT_URLCONF = "alembic_site.urls"
JOB_KINDS = "alembic_site.jobs.KINDS"
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "alembic_site.formats"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "foundation.accounts",
    "foundation.jobs",
    "foundation.uploads",
    "foundation.gateway",
    "memory",
    "skills",
    "employees",
    "sessions",
    "distillation",
    "conversations",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "foundation.web.once.OnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "foundation.web.middleware.GateMiddleware",
    "foundation.web.middleware.RefusalMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.static",
                "foundation.web.filters",
                "memory.templatetags.records",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "memory.review.views.backlog",
            ],
        },
    }
]
FORM_RENDERER = "foundation.web.forms.Renderer"

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # So that there is no collectstatic step.

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign-in"
# Cookies ignore ports, so the default names would collide with another Django site on the same machine.
SESSION_COOKIE_NAME = "alembic_session"
CSRF_COOKIE_NAME = "alembic_csrf"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = PUBLIC_URL.startswith("https://")
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if SECURE_SSL_REDIRECT else None
SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^api/v1/ready$"]
SECURE_HSTS_SECONDS = 30 * 86_400 if SECURE_SSL_REDIRECT else 0
# HSTS for subdomains and its preload list bind a whole domain, which is not ours to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
CSRF_FAILURE_VIEW = "alembic_site.errors.stale_form"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 5000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "foundation.logs.DiscreetFormatter",
            "format": "%(asctime)s %(levelname)s %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # A 4xx is the client's news.
        "django.request": {"level": "ERROR"},
        "django.security": {"level": "CRITICAL"},
        # These would log the addresses of connectors and webhooks, and whatever a server sends.
        **{name: {"level": "CRITICAL"} for name in ("client", "mcp.client", "httpx2")},
    },
}
