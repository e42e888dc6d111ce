"""API calls skip the middleware for sessions, forms and messages, which is a tenth of the cost of a small one."""

from django.http import HttpRequest, HttpResponse
from django.urls import resolve

from pulsvault.bodies import BodyLimit
from pulsvault.middleware import Handler, TryAgain


def straight_to_the_api(get_response: Handler) -> Handler:
    body_limit, try_again = BodyLimit(get_response), TryAgain(get_response)

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith("/v1/"):
            return get_response(request)
        match = request.resolver_match = resolve(request.path_info)
        try:
            return body_limit.process_view(request, match.func) or match.func(request, **match.kwargs)
        except Exception as error:
            if response := try_again.process_exception(request, error):
                return response
            raise

    return middleware
