import pytest

from pulsvault.config import Mark
from pulsvault.errors import Invalid
from pulsvault.forms import fields_of
from sources.credentials.registry import PROVIDERS, likeliest
from tests.sources.credentials.checking import APIS, RSA_PEM, SECRET, saved, settings_for

HEX = "0123456789abcdef" * 2
HERE = "http://127.0.0.1:1"
LOGIN = {"secret": SECRET, "host": "127.0.0.1", "username": "shop"}


def refused(provider, config, stored=None):
    with pytest.raises(Invalid) as refusal:
        PROVIDERS[provider].entered(config, stored)
    assert SECRET not in str(refusal.value)
    return [name.removeprefix("config.") for name in refusal.value.problems]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_main_secret_is_called_secret(provider):
    assert "secret" in PROVIDERS[provider].marked(Mark.SECRET)


@pytest.mark.parametrize("provider", APIS)
def test_a_form_left_blank_where_it_may_be_saves_and_hides_its_secrets(provider):
    entries = fields_of(PROVIDERS[provider])
    blank = {name: entry.when_blank for name, entry in entries.items() if isinstance(entry.when_blank, str)}
    check = saved(provider, **blank | settings_for(provider, HERE))
    assert check.target() == HERE
    assert "secret" not in str(check.readable()).lower()


@pytest.mark.parametrize(
    ("provider", "change"),
    [
        *[(name, {"url" if name == "oauth2" else "base_url": "http://127.0.0.1:2"}) for name in APIS],
        ("github", {"base_url": None}),
        ("datadog", {"site": "datadoghq.eu"}),
        ("aws", {"region": "cn-north-1"}),
    ],
)
def test_another_address_needs_the_secret_again(provider, change):
    assert "secret" in refused(provider, change, saved(provider, **settings_for(provider, HERE)).stored())


@pytest.mark.parametrize("provider", ["postgresql", "mysql", "redis", "smtp"])
@pytest.mark.parametrize("change", [{"host": "127.0.0.2"}, {"port": 2}, {"tls": "never"}])
def test_another_server_needs_the_password_again(provider, change):
    assert refused(provider, change, saved(provider, **LOGIN).stored()) == ["secret"]


@pytest.mark.parametrize(
    ("provider", "config", "field"),
    [
        ("github", {"secret": "two\nlines"}, "secret"),
        ("github", {"base_url": f"{HERE}/?x"}, "base_url"),
        ("cloudflare", {"secret": "cfat_1"}, "account_id"),
        ("cloudflare", {"account_id": "../user"}, "account_id"),
        ("digitalocean", {"secret": "dor_v1_1"}, "secret"),
        ("bitbucket", {"secret": "ATATT3x"}, "username"),
        ("atlassian", {"username": ""}, "username"),
        ("atlassian", {"base_url": ""}, "base_url"),
        ("aws", {"secret": "AKIA" + "A" * 16}, "secret"),
        ("aws", {"username": "ASIAEXAMPLE"}, "session_token"),
        ("aws", {"region": "example.com/"}, "region"),
        ("datadog", {"site": "example.com"}, "site"),
        ("gcp", {"secret": RSA_PEM}, "secret"),
        ("gcp", {"secret": f'{{"client_email": "a", "private_key": "{SECRET}"}}'}, "secret"),
    ],
)
def test_settings_that_cannot_work_are_refused(provider, config, field):
    assert refused(provider, settings_for(provider, HERE, **config)) == [field]


@pytest.mark.parametrize("host", ["db.example.com:5432", "/run/postgresql", "a,b", "a..b", "", "127.0.0.1"])
def test_a_host_that_may_not_be_reached_is_refused(settings, host):
    settings.ALLOWED_NETWORKS = []
    assert refused("postgresql", LOGIN | {"host": host}) == ["host"]


@pytest.mark.parametrize(
    ("typed", "host"), [("DB.Example.com.", "db.example.com"), ("bü.example", "xn--b-eha.example")]
)
def test_a_host_is_read_as_a_monitors_is(typed, host):
    assert saved("postgresql", **LOGIN | {"host": typed}).host == host


@pytest.mark.parametrize(
    ("provider", "url", "target", "expected"),
    [
        ("postgresql", "postgres://shop:p%40ss@DB.example.com/orders", "db.example.com:5432", {"database": "orders"}),
        ("mysql", "mysql+pymysql://shop:p%40ss@[::1]:3307/", "[::1]:3307", {"username": "shop"}),
        ("redis", "rediss://:p%40ss@example.com:6380/0", "example.com:6380", {"tls": "always", "username": ""}),
        ("smtp", "smtps://shop:p%40ss@example.com", "example.com:465", {"implicit_tls": True}),
    ],
)
def test_a_connection_url_is_taken_apart(provider, url, target, expected):
    login = saved(provider, secret=f" {url}\n")
    assert (likeliest(url), login.secret, login.target()) == ([provider], "p@ss", target)
    assert expected.items() <= login.readable().items()


@pytest.mark.parametrize(
    "login", [f"shop:{SECRET}/x", *(f"shop:P@{SECRET}{end}1" for end in "/?#"), "a:${B}", "${A}:b"]
)
def test_a_url_that_cannot_be_read_is_refused(login):
    assert refused("postgresql", {"secret": f"postgres://{login}@example.com/orders"}) == ["secret"]


@pytest.mark.parametrize("wrapped", ["{}\u200b", "\ufeff{}", ' "{}"\n', "'{}'", "\u200e\u201c{}\u201d"])
def test_what_comes_along_with_a_pasted_key_is_dropped(wrapped):
    key = wrapped.format("sk_live_abc")
    assert (likeliest(key), saved("stripe", secret=key).secret) == (["stripe"], "sk_live_abc")
    assert saved("http", secret=key, url=HERE).secret == "sk_live_abc"
    assert saved("redis", secret=wrapped.format("redis://:pw@127.0.0.1")).secret == "pw"


@pytest.mark.parametrize("password", ['"pw"', "pw\u200b", "a${B}"])
def test_a_password_stays_as_it_is(password):
    assert saved("postgresql", **LOGIN | {"secret": password}).secret == password
    assert saved("postgresql", secret=f"postgres://shop:{password}@127.0.0.1").secret == password
    assert saved("http", secret=password, url=HERE, placement="basic").secret == password


@pytest.mark.parametrize(
    ("secret", "variable", "providers"),
    [
        (" ghp_abc\n", "", "github"),
        ("github_pat_abc", "ANYTHING", "github"),
        ("glpat-abc", "GITHUB_TOKEN", "gitlab"),
        ("xoxb-1", "", "slack"),
        ("rk_test_1", "", "stripe"),
        ("sk-proj-1", "", "openai"),
        ("sk-ant-api03-1", "OPENAI_API_KEY", "anthropic"),
        ("AIzaSy", "", "gemini"),
        (f"AQ.{HEX}", "", "gemini"),
        (f"hf_{HEX}", "", "huggingface"),
        ("SG.abc.def", "", "sendgrid"),
        (f"key-{HEX}", "", "mailgun"),
        (f"re_abcdefgh_{HEX}", "", "resend"),
        (f"AC{HEX}", "", "twilio"),
        (HEX, "TWILIO_AUTH_TOKEN", "twilio"),
        (HEX, "prod_dd_api_key", "datadog"),
        ("u+" + "a" * 18, "", "pagerduty"),
        ("sntrys_1", "", "sentry"),
        ("cfat_1", "", "cloudflare"),
        ("dop_v1_1", "", "digitalocean"),
        ("HRKU-1", "", "heroku"),
        ("vcp_1", "", "vercel"),
        ("dckr_oat_1", "", "dockerhub"),
        ("ATATT3x", "", "atlassian bitbucket"),
        ("ATATT3x", "BITBUCKET_TOKEN", "bitbucket"),
        ("ntn_1", "", "notion"),
        ("lin_api_1", "", "linear"),
        (f"123456789:{HEX}abc", "", "telegram"),
        (f"M{HEX[:25]}.abcdef.{HEX}", "", "discord"),
        ("hvs.1", "", "vault"),
        ("AKIA" + "A" * 16, "", "aws"),
        ("a" * 40, "AWS_SECRET_ACCESS_KEY", "aws"),
        (f"abc8Q~{HEX}", "", "entra"),
        (f"1//{HEX}", "", "google-oauth"),
        ('{\n"type": "service_account"}', "", "gcp"),
        ("subject=shop\n-----BEGIN CERTIFICATE-----\n", "", "certificate"),
        ("eyJhbGc.eyJleHA.c2ln", "", "jwt"),
        ("00000000-0000-0000-0000-000000000000", "POSTMARK_SERVER_TOKEN", "postmark"),
        # Too weak to send a secret anywhere.
        ("", "DD_API_KEY", ""),
        (HEX, "", ""),
        (HEX, "ODD_API_KEY", ""),
        (HEX, "SECRET_KEY", ""),
        (HEX, "PAGERDUTY_KEY", ""),
        (f"sk-{HEX}", "OPENAI_API_KEY", ""),
        ("sk_live_1", "CLERK_SECRET_KEY", ""),
        ("whsec_1", "STRIPE_WEBHOOK_SECRET", ""),
        ("secret_sauce", "", ""),
        ("re_try", "", ""),
        ("s.example.com", "", ""),
        ("changeme", "GITHUB_TOKEN", ""),
        ("AKIA" + "A" * 16, "AWS_ACCESS_KEY_ID", ""),
        ("postgres://example.com/orders", "DATABASE_URL", ""),
    ],
)
def test_suggestions(secret, variable, providers):
    assert likeliest(secret, variable) == providers.split()
