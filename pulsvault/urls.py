from django.urls import include, path, re_path

from pulsvault.admin_site import site_with_every_model
from pulsvault.api.root import api, not_found
from pulsvault.monitoring import health, metrics

handler429 = "pulsvault.accounts.sign_in.too_many_requests"
urlpatterns = [
    path("v1/", api.urls),
    re_path(r"^v1/", not_found),
    path("healthz", health.healthz, name="healthz"),
    path("livez", health.livez, name="livez"),
    path("metrics", metrics.metrics, name="metrics"),
    path("admin/", site_with_every_model().urls),
    path("", include("statuspage.urls")),
    path("", include("alerts.urls")),
    path("", include("sources.urls")),
    path("", include("sources.monitors.urls")),
    path("", include("alerts.maintenance.urls")),
    path("", include("sources.instant.urls")),
    path("", include("routes.urls")),
    path("", include("pulsvault.accounts.urls")),
]
