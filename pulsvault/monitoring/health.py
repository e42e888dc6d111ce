from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse

from pulsvault.worker.models import worker_is_running


def livez(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        status = "ok" if worker_is_running() else "No worker has made progress in the last 30 s."
    except Error:
        status = "The database does not answer."
    return JsonResponse({"status": status}, status=200 if status == "ok" else 503)
