"""Model providers."""

from sources.credentials.calls import Call
from sources.credentials.engine import Service
from sources.credentials.rules import BILLING, equals, has, rejected, says, unclear, unscoped, valid


class OpenAI(Service):
    label = "OpenAI"
    home = "https://api.openai.com"
    prefix, shape, variable = r"sk-(proj-|svcacct-|admin-|\w{20}T3BlbkFJ)", r"sk-\w{48}", r"OPENAI_(API_)?KEY"
    rules = (
        valid(200, has("data")),
        unscoped((401, 403), says("Missing scopes")),
        rejected(401, equals("error.code", "invalid_api_key")),
        unclear(403, says("unsupported_country"), why="OpenAI does not serve the country that PulsVault is in"),
    )

    def call(self) -> Call:
        return self.get("/v1/organization/admin_api_keys" if self.secret.startswith("sk-admin-") else "/v1/models")


class Anthropic(Service):
    label = "Anthropic"
    home = "https://api.anthropic.com"
    prefix = r"sk-ant-(api|admin)"
    rules = (
        valid(200, has("data")),
        valid(200, equals("type", "organization")),
        unscoped(403, equals("error.type", "permission_error")),
        rejected(401, equals("error.type", "authentication_error")),
        unclear(400, says("credit balance|usage limit|billing"), why=BILLING),
    )

    def headers(self) -> dict[str, str]:
        return {"x-api-key": self.secret, "anthropic-version": "2023-06-01"}

    def call(self) -> Call:
        return self.get("/v1/organizations/me" if self.secret.startswith("sk-ant-admin") else "/v1/models")


class Gemini(Service):
    label = "Gemini"
    home, path = "https://generativelanguage.googleapis.com", "/v1beta/models"
    prefix = r"AIza|AQ\.[\w-]{20}"
    rules = (
        valid(200, has("models")),
        rejected(400, says("API_KEY_INVALID")),
        rejected(403, says("reported as leaked"), why="Google has disabled the key because it leaked"),
        unscoped(403, says("SERVICE_DISABLED|API_KEY_SERVICE_BLOCKED")),
        unclear(403, says(r"API_KEY_\w+_BLOCKED"), why="The key is restricted to other sites, apps or addresses"),
        unclear(400, says("location is not supported"), why="Gemini does not serve the country that PulsVault is in"),
    )

    def headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.secret}


class HuggingFace(Service):
    label = "Hugging Face"
    home, path = "https://huggingface.co", "/api/whoami-v2"
    prefix, shape, variable = r"hf_[A-Za-z0-9]{30}", r"hf_\w+", r"(HF|HUGGING_?FACE)\w*"
    rules = (valid(200, has("name")), rejected(401, has("error")))
