"""Providers' answers and what they mean.

These and credential-answers.json are composed from documentation and bug reports, and model-labelled.
None is a recording.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from tests.sources.credentials.checking import FAILED, INCONCLUSIVE, OK


@dataclass
class Case:
    provider: str
    outcome: str
    status: int
    body: object = ""
    expires_at: str | None = None
    headers: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.provider}-{self.status}-{self.outcome}"


def _error(**fields):
    return {"error": fields}


def _google(message, reason):
    return _error(message=message, details=[{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}])


def _sts(code):
    return f"<ErrorResponse><Error><Type>Sender</Type><Code>{code}</Code></Error></ErrorResponse>"


def _graphql(code):
    return {"errors": [{"message": "Refused", "extensions": {"code": code}}]}


_LATER = "2031-03-04T12:05:00Z"
_TOKEN = {"access_token": "issued", "expires_in": 3599}
_OWN = {
    "github": [
        (OK, 200, {"login": "bot"}),
        (OK, 200, {"login": "bot"}, _LATER, {"GitHub-Authentication-Token-Expiration": "2031-03-04 17:05:00 +0500"}),
        (OK, 200, {"login": "bot"}, None, {"GitHub-Authentication-Token-Expiration": "soon"}),
        (OK, 403, {"message": "Resource not accessible by integration"}),
        (FAILED, 401, {"message": "Bad credentials"}),
        (INCONCLUSIVE, 401, {"message": "Requires authentication"}),
        (INCONCLUSIVE, 403, {"message": "Maximum number of login attempts exceeded. Please try again later."}),
    ],
    "gitlab": [
        (OK, 200, {"active": True, "expires_at": None}),
        (FAILED, 200, {"active": False}),
        (FAILED, 401, {"message": "401 Unauthorized"}),
        (FAILED, 401, {"error": "invalid_token", "error_description": "Token was revoked."}),
        (FAILED, 403, {"message": "403 Forbidden - Your account has been blocked."}),
        (INCONCLUSIVE, 403, {"message": "403 Forbidden - Your IP has been blocked"}),
        (INCONCLUSIVE, 400, {"message": "400 Bad request - This endpoint requires a personal access token"}),
    ],
    "bitbucket": [
        (FAILED, 401, {"type": "error", **_error(message="Token is invalid, expired, or not supported")}),
        (OK, 200, {"uuid": "{1}"}),
        (OK, 403, _error(message="This API is not accessible by this authentication mechanism")),
        (INCONCLUSIVE, 403, _error(message="Forbidden")),
    ],
    "slack": [
        *[(FAILED, 200, {"ok": False, "error": code}) for code in ("invalid_auth", "token_revoked", "token_expired")],
        *[(INCONCLUSIVE, 200, {"ok": False, "error": code}) for code in ("fatal_error", "ratelimited")],
    ],
    "stripe": [
        (OK, 200, {"object": "balance"}),
        (FAILED, 401, _error(type="invalid_request_error", message="Invalid API Key provided: sk_live_***1")),
        (FAILED, 401, _error(code="api_key_expired")),
        (INCONCLUSIVE, 401, _error(message="The API key provided does not allow requests from your IP address.")),
    ],
    "openai": [
        (OK, 200, {"data": []}),
        (OK, 403, {"error": "You have insufficient permissions for this operation. Missing scopes: api.model.read."}),
        (FAILED, 401, _error(code="invalid_api_key")),
        (INCONCLUSIVE, 401, _error(code="ip_not_authorized", message="Your IP is not authorized.")),
        (INCONCLUSIVE, 429, _error(code="insufficient_quota")),
    ],
    "anthropic": [
        (OK, 200, {"data": []}),
        (OK, 200, {"id": "1", "type": "organization"}),
        (OK, 403, _error(type="permission_error")),
        (INCONCLUSIVE, 403, _error(type="forbidden", message="Request not allowed")),
        (INCONCLUSIVE, 400, _error(type="invalid_request_error", message="Your credit balance is too low")),
        (INCONCLUSIVE, 402, _error(type="billing_error")),
    ],
    "gemini": [
        (OK, 200, {"models": []}),
        (OK, 403, _google("The API has not been used in project 1 before", "SERVICE_DISABLED")),
        (OK, 403, _google("Requests to this API are blocked.", "API_KEY_SERVICE_BLOCKED")),
        (FAILED, 400, _google("API key not valid.", "API_KEY_INVALID")),
        (INCONCLUSIVE, 403, _google("Requests from referer <empty> are blocked.", "API_KEY_HTTP_REFERRER_BLOCKED")),
        (INCONCLUSIVE, 403, _google("The key has an IP address restriction.", "API_KEY_IP_ADDRESS_BLOCKED")),
        (INCONCLUSIVE, 400, _error(message="User location is not supported for the API use.")),
        (INCONCLUSIVE, 401, _google("Invalid authentication credentials.", "ACCESS_TOKEN_TYPE_UNSUPPORTED")),
    ],
    "huggingface": [(OK, 200, {"name": "bot"})],
    "sendgrid": [
        (OK, 200, {"scopes": ["mail.send"]}),
        (INCONCLUSIVE, 401, {"errors": [{"message": "Maximum credits exceeded"}]}),
        (INCONCLUSIVE, 403, {"errors": [{"message": "access forbidden"}]}),
    ],
    "mailgun": [
        (OK, 200, {"items": []}),
        (FAILED, 401, {"message": "Invalid private key"}),
        (FAILED, 401, "", None, {"WWW-Authenticate": 'Basic realm="MG API"'}),
    ],
    "postmark": [
        (OK, 200, {"InactiveMails": 0}),
        (OK, 200, {"Domains": []}),
        (FAILED, 401, {"ErrorCode": 10}),
        (INCONCLUSIVE, 401, {"ErrorCode": 11}),
    ],
    "resend": [
        (OK, 200, {"data": []}),
        *[
            (FAILED, status, {"name": "validation_error", "message": "API key is invalid"})
            for status in (400, 401, 403)
        ],
        (FAILED, 403, {"name": "restricted_api_key", "message": "API key is not active"}),
        (INCONCLUSIVE, 401, {"name": "missing_api_key", "message": "Missing API Key"}),
    ],
    "twilio": [(OK, 200, {"services": []})],
    "datadog": [
        (OK, 200, {"valid": True}),
        (OK, 200, {"status": "ok"}),
        (FAILED, 401, {"errors": ["Unauthorized"]}),
        (INCONCLUSIVE, 200, {"valid": False}),
    ],
    "pagerduty": [
        (OK, 200, {"abilities": []}),
        (FAILED, 401, _error(message="Unauthorized", code=2006)),
        (INCONCLUSIVE, 402, _error(code=2012)),
    ],
    "sentry": [(OK, 200), (INCONCLUSIVE, 403, {"detail": "Authentication credentials were not provided."})],
    "cloudflare": [
        (OK, 200, {"result": {"status": "active", "expires_on": _LATER}}, _LATER),
        (FAILED, 200, {"result": {"status": "disabled"}}),
        (INCONCLUSIVE, 400, {"errors": [{"code": 6003}]}),
        (INCONCLUSIVE, 401, {"errors": [{"code": 9109}]}),
    ],
    "digitalocean": [
        (OK, 200, {"account": {"status": "active"}}),
        (OK, 403, {"id": "Forbidden", "message": "You are not authorized to perform this operation"}),
        (FAILED, 401, {"id": "Unauthorized", "message": "Unable to authenticate you"}),
    ],
    "heroku": [
        (OK, 200, {"remaining": 0}),
        (INCONCLUSIVE, 403, {"id": "suspended"}),
        (INCONCLUSIVE, 402, {"id": "delinquent"}),
    ],
    "vercel": [
        (OK, 200, {"token": {"id": "1", "expiresAt": 1930392300000}}, _LATER),
        (OK, 200, {"token": {"id": "1", "expiresAt": 1e300}}),
        (INCONCLUSIVE, 403, _error(code="forbidden", missingToken=True)),
    ],
    "dockerhub": [
        (OK, 200, _TOKEN),
        (FAILED, 401, {"message": "unauthorized", "errinfo": {}}),
        (FAILED, 401, {"detail": "Incorrect authentication credentials", "login_2fa_token": ""}),
    ],
    "atlassian": [
        (FAILED, 401, "Client must be authenticated to access this resource."),
        (FAILED, 401, "", None, {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}),
        (FAILED, 401, {"code": 401, "message": "Unauthorized"}, None, {"Atl-Traceid": "6f1c"}),
        (OK, 200, {"accountId": "1"}),
        (OK, 200, {"data": []}),
        (OK, 401, {"code": 401, "message": "Unauthorized; scope does not match"}),
    ],
    "notion": [
        (OK, 200, {"object": "user"}),
        (FAILED, 401, {"object": "error", "code": "unauthorized"}),
        (INCONCLUSIVE, 400, {"object": "error", "code": "missing_version"}),
    ],
    "linear": [
        (OK, 200, {"data": {"viewer": {"id": "1"}}}),
        *[(FAILED, status, _graphql("AUTHENTICATION_ERROR")) for status in (200, 400, 401)],
        (INCONCLUSIVE, 200, {"data": None, **_graphql("INTERNAL_ERROR")}),
    ],
    "telegram": [(OK, 200, {"ok": True}), (INCONCLUSIVE, 404, {"ok": False, "error_code": 404})],
    "discord": [(OK, 200, {"id": "1"}), (FAILED, 401, {"message": "401: Unauthorized", "code": 0})],
    "vault": [
        (OK, 200, {"data": {"expire_time": None}}),
        (FAILED, 403, {"errors": ["2 errors occurred:\n\t* permission denied\n\t* invalid token\n\n"]}),
    ],
    "aws": [
        *[(FAILED, status, _sts("ExpiredToken")) for status in (400, 403)],
        (INCONCLUSIVE, 400, _sts("Throttling")),
        (INCONCLUSIVE, 403, _sts("RegionDisabledException")),
        (INCONCLUSIVE, 200, "<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>arn:aws:iam"),
    ],
    "gcp": [
        (OK, 200, _TOKEN),
        (FAILED, 400, {"error": "invalid_grant", "error_description": "Invalid grant: account not found"}),
        (INCONCLUSIVE, 400, {"error": "invalid_grant", "error_description": "Something new"}),
    ],
    "entra": [
        (FAILED, 401, {"error": "invalid_client", "error_codes": [7000215]}),
        (FAILED, 400, {"error": "unauthorized_client", "error_codes": [7000112]}),
        (INCONCLUSIVE, 400, {"error": "invalid_request", "error_codes": [90002]}),
    ],
    "oauth2": [
        (OK, 200, _TOKEN),
        (FAILED, 401, {"error": "invalid_client"}),
        (INCONCLUSIVE, 400, {"error": "unauthorized_client"}),
    ],
    "google-oauth": [
        (OK, 200, _TOKEN),
        (FAILED, 400, {"error": "invalid_grant", "error_description": "Token has been expired or revoked."}),
        (FAILED, 401, {"error": "invalid_client"}),
        (INCONCLUSIVE, 401, {"error": "unauthorized_client"}),
    ],
}

_VERDICTS = {"valid": OK, "rejected": FAILED, "inconclusive": INCONCLUSIVE}
_FILED = [
    Case(row["provider"], _VERDICTS[row["verdict"]], row["status"], row["body"], row.get("expires_at"), row["headers"])
    for row in json.loads(Path(__file__).with_name("credential-answers.json").read_text())
]
CASES = [
    *(case for case in _FILED if case.provider != "generic"),
    *(Case(provider, *row) for provider, rows in _OWN.items() for row in rows),
]
GENERAL = [
    *(case for case in _FILED if case.provider == "generic"),
    Case("generic", INCONCLUSIVE, 401, "<html>Sign in to the proxy</html>", headers={"Content-Type": "text/html"}),
    Case("generic", INCONCLUSIVE, 401, "\ufeff<!DOCTYPE html><p>Sign in to the proxy"),
    Case("generic", INCONCLUSIVE, 401, '{"error": "inv', headers={"Content-Type": "application/json"}),
    Case("generic", INCONCLUSIVE, 401, "Unauthorized", headers={"WWW-Authenticate": 'Basic realm="proxy"'}),
    Case("generic", INCONCLUSIVE, 401),
    Case("generic", INCONCLUSIVE, 401, "Unauthorized", headers={"X-Request-Id": "1"}),
    Case("generic", INCONCLUSIVE, 401, headers={"WWW-Authenticate": 'Basic realm="restricted"', "X-Request-Id": "1"}),
    Case("generic", INCONCLUSIVE, 200, "", headers={"Content-Type": "text/html"}),
    Case("generic", INCONCLUSIVE, 200, {"unknown": "answer"}),
    Case("generic", INCONCLUSIVE, 200, ["a", "list"]),
    Case("generic", INCONCLUSIVE, 403, "Forbidden"),
    Case("generic", INCONCLUSIVE, 403, {"message": "Forbidden"}),
    Case("generic", INCONCLUSIVE, 403, {"id": "x", "message": "IP address blocked", "errors": [], **_error(code=1)}),
    Case("generic", INCONCLUSIVE, 404, {"message": "Not found"}),
    Case("generic", INCONCLUSIVE, 429, {"message": "Slow down"}),
]
