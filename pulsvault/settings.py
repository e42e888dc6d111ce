from pathlib import Path

import platformdirs

from pulsvault import environment, keys
from pulsvault.environment import read

# What the operator sets. Loading the settings writes nothing.

DATA_DIR = read(
    "PULSVAULT_DATA_DIR",
    lambda text: Path(text).expanduser().resolve(),
    "a folder",
    platformdirs.user_data_dir("pulsvault"),
)
_url = read(
    "PULSVAULT_URL",
    environment.own_url,
    "an address such as https://vault.example.com or https://example.com/vault",
    "http://127.0.0.1:8000",
)
_postgresql = read("DATABASE_URL", environment.postgresql, "postgresql://USER:PASSWORD@HOST:PORT/NAME")
_smtp = read("PULSVAULT_EMAIL_URL", environment.smtp, "smtp://, smtp+tls:// or smtps://USER:PASSWORD@HOST:PORT")
DEFAULT_FROM_EMAIL = read(
    "PULSVAULT_EMAIL_FROM",
    environment.sender,
    "an address such as PulsVault <alerts@example.com>",
    f"PulsVault <pulsvault@{'localhost' if ':' in str(_url.hostname) else _url.hostname}>",
)
ALLOWED_NETWORKS = read(
    "PULSVAULT_ALLOWED_NETWORKS",
    environment.networks,
    "comma-separated CIDRs such as 10.0.0.0/8,127.0.0.1/32",
)
RETRY_DELAYS = read(
    "PULSVAULT_RETRY_DELAYS",
    environment.delays,
    "comma-separated seconds, each above 0 and at most a week, such as 30,120,600",
    "30,120,600,1800,7200",
)
PROXY_COUNT = read(
    "PULSVAULT_PROXY_COUNT",
    environment.count,
    "the number of proxies in front of PulsVault, such as 1",
    "1" if _url.scheme == "https" else "0",  # PulsVault speaks no TLS, so https means that there is one
)
RESULT_DAYS = read("PULSVAULT_RESULT_DAYS", environment.days, "a number of days from 1, such as 7", "7")
ATTEMPT_DAYS = read("PULSVAULT_ATTEMPT_DAYS", environment.days, "a number of days from 1, such as 90", "90")
HEARTBEAT_URL = read("PULSVAULT_HEARTBEAT_URL", environment.http_url, "an address such as https://example.com/ping/ID")
METRICS_TOKEN = read(
    "PULSVAULT_METRICS_TOKEN", environment.token, "at least 16 letters, digits or signs, without spaces"
)
OIDC_ISSUER = read("PULSVAULT_OIDC_ISSUER", environment.issuer, "an address such as https://id.example.com")
OIDC_CLIENT_ID, OIDC_CLIENT_SECRET = (
    read(name, environment.given_with(OIDC_ISSUER), "a value when PULSVAULT_OIDC_ISSUER has one, and otherwise none")
    for name in ("PULSVAULT_OIDC_CLIENT_ID", "PULSVAULT_OIDC_CLIENT_SECRET")
)
OIDC_NAME = read("PULSVAULT_OIDC_NAME", str, "a name", "single sign-on")

SECRET_KEY = keys.SIGNING.read(DATA_DIR)
ENCRYPTION_KEYS = keys.ENCRYPTION.read(DATA_DIR)

# What follows from the public address

PUBLIC_ORIGIN = f"{_url.scheme}://{_url.netloc}"
PUBLIC_URL = PUBLIC_ORIGIN + _url.path
FORCE_SCRIPT_NAME = _url.path or None
ALLOWED_HOSTS = [_url.netloc.removesuffix(f":{_url.port}"), *environment.LOOPBACK_HOSTS]
CSRF_TRUSTED_ORIGINS = [PUBLIC_ORIGIN]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _url.scheme == "https"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{_url.path}/"
SESSION_COOKIE_NAME = "pulsvault_session"
CSRF_COOKIE_NAME = "pulsvault_csrf"
SECURE_SSL_REDIRECT = _url.scheme == "https"  # only when the proxy says so: see pulsvault.server.proxy
SECURE_SSL_HOST = _url.netloc
SECURE_HSTS_SECONDS = 30 * 86400 if _url.scheme == "https" else 0
# They ask for HSTS on every subdomain and in browsers' preload lists, which is for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# The application

DEBUG = False
ROOT_URLCONF = "pulsvault.urls"
OWN_APPS = [
    "statuspage",
    "sources",
    "sources.monitors",
    "alerts.maintenance",
    "sources.instant",
    "alerts",
    "routes",
    "channels",
    "pulsvault",
    "pulsvault.accounts",
    "pulsvault.worker",
    "pulsvault.monitoring",
]
INSTALLED_APPS = [
    *OWN_APPS,
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "django_htmx",
    "django_q",
    # Without its search for admin modules: other apps' show secrets, and django-q2's runs any function.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "pulsvault.middleware.protective_headers",
    "django.middleware.common.CommonMiddleware",
    "pulsvault.api.shortcut.straight_to_the_api",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "pulsvault.bodies.BodyLimit",
    "pulsvault.middleware.TryAgain",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
DATA_UPLOAD_MAX_MEMORY_SIZE = 10_000_000
TIME_ZONE = "UTC"
USE_I18N = False

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["pulsvault.templatetags.ui"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = f"{_url.path}/static/"
STATIC_ROOT = DATA_DIR / "static"
STATICFILES_DIRS = [_assets / "static"]
STORAGES = {"staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"}}

# Storage

_sqlite = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / "pulsvault.sqlite3",
    "OPTIONS": {
        # A deferred transaction that starts to write fails at once when another writer was first.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        # Results rewrite the same pages again and again, so a longer log means less to copy from it.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA wal_autocheckpoint=4000",
    },
}
DATABASES = {"default": {**(_postgresql or _sqlite), "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CACHES = {
    # Sign-in rate limits live here, so every process must see the same one.
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "pulsvault_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    "none": {"BACKEND": "django.core.cache.backends.dummy.DummyCache"},
}

# Signing in

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "pulsvault.accounts.adapter.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
ACCOUNT_FORMS = {"reset_password_from_key": "pulsvault.accounts.sign_in.NewPasswordForm"}
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_REAUTHENTICATION_REQUIRED = True
ACCOUNT_REAUTHENTICATION_TIMEOUT = 300
ACCOUNT_RATE_LIMITS = {
    "login_failed": "10/m/ip,5/5m/key",
    "reset_password": "20/m/ip,5/h/key",
    "subscribe": "20/h/ip,1000/h/key",  # the key is a status page
    "subscribe_address": "3/d/key",
}
PASSWORD_RESET_TIMEOUT = 3600
MFA_ADAPTER = "pulsvault.accounts.adapter.SecondFactorAdapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "PulsVault"
MFA_TOTP_TOLERANCE = 1  # a code that was typed as it changed still counts
SOCIALACCOUNT_ADAPTER = "pulsvault.accounts.oidc.Doorkeeper"

# Mail

EMAIL_BACKEND = "pulsvault.outbound.smtp.EmailBackend"
EMAIL_HOST = _smtp["host"]
EMAIL_PORT = _smtp["port"]
EMAIL_HOST_USER = _smtp["user"]
EMAIL_HOST_PASSWORD = _smtp["password"]
EMAIL_USE_TLS = _smtp["starttls"]
EMAIL_USE_SSL = _smtp["tls"]
EMAIL_TIMEOUT = 10

# What `pulsvault doctor` looks at beside the installation itself

DOCTOR_CHECKS = ["channels.doctor.mail_server"]

# What may refuse the deletion of a destination, from the apps above `routes`

DESTINATION_GUARDS = ["sources.instant.editing.refuse_to_lose_events"]

# The worker

WORKER_JOBS = [
    "routes.outbox.sender.Sender",
    "routes.outbox.fallbacks.Fallbacks",
    "alerts.timers.Timers",
    "alerts.timers.Announcer",
    "alerts.maintenance.clock.Windows",
    "sources.checker.Checker",
    "sources.monitors.pings.MissedPings",
    "sources.instant.intake.Intake",
    "sources.instant.poller.Poller",
    "sources.instant.reconciler.Reconciler",
    "sources.instant.housekeeping.Sweeper",
    "routes.forwarding.BodyDropper",
    "statuspage.maintenance.MaintenanceMail",
    "statuspage.broadcasts.FanOut",
    "statuspage.subscribers.UnconfirmedEraser",
    "statuspage.history.HistoryDrawer",
    "pulsvault.outbound.housekeeping.IdleConnections",
    "sources.expiry.Expiries",
    "sources.unverified.UnverifiedSources",
    "sources.retention.ResultPruner",
    "sources.retention.LeftoverEraser",
    "routes.retention.AttemptPruner",
    "pulsvault.retention.SignInPruner",
    "pulsvault.monitoring.heartbeat.OutboundHeartbeat",
]
Q_CLUSTER = {
    "name": "pulsvault",
    "orm": "default",
    "workers": 2,  # one is taken for good by the job loop
    "timeout": 300,
    "retry": 360,
    "scheduler": False,  # the loop keeps its own time
    "ack_failures": True,
    "save_limit": -1,
    "cache": "none",
    "log_level": "WARNING",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "pulsvault.monitoring.logs.WithoutSecrets",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "filters": {"news": {"()": "pulsvault.monitoring.logs.OnlyNews"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["news"]}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "gunicorn.error": {"handlers": ["stderr"], "propagate": False},
        # Bad requests are the client's to hear about, not faults of ours with a traceback.
        "django.security": {"level": "CRITICAL"},
        # urllib3's warnings quote URLs, whose paths can be secrets.
        "urllib3": {"level": "CRITICAL"},
    },
}
