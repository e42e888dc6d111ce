"""A read refuses a parameter that it does not know, since its answer would otherwise look filtered."""

from functools import wraps
from typing import Any

from django.http import HttpRequest
from ninja import Router
from ninja.operation import Operation

from pulsvault.errors import Invalid


def _parameters(operation: Operation) -> list[str]:
    """Its filters, and the query parameters in its signature."""
    filters = [each["name"] for each in (operation.openapi_extra or {}).get("parameters", ())]
    queries = [model for model in operation.models if model.__ninja_param_source__ == "query"]
    return filters + [name for model in queries for name in model.__ninja_flatten_map__]


def _make_strict(operation: Operation) -> None:
    view, known = operation.view_func, _parameters(operation)

    @wraps(view)
    def strict_view(request: HttpRequest, **arguments: Any) -> Any:
        if unknown := sorted(request.GET.keys() - known):
            raise Invalid(dict.fromkeys(unknown, f"Unknown filter. This takes: {', '.join(known) or 'none'}."))
        return view(request, **arguments)

    operation.view_func = strict_view


def with_strict_reads(router: Router) -> Router:
    for path in router.path_operations.values():
        for operation in path.operations:
            if "GET" in operation.methods:
                _make_strict(operation)
    return router
