from django.urls import path, re_path

from sources.monitors import ping_views, views

urlpatterns = [
    path("monitors/new/", views.choose_type, name="choose_monitor"),
    path("monitors/new/<provider>/", views.new_monitor, name="new_monitor"),
    path("sources/<int:pk>/ping-address/", ping_views.renew_ping_address, name="renew_ping_address"),
    # With or without a last slash, because a job's client may not follow a redirect.
    re_path(r"^ping/(?P<token>\w+)/?$", ping_views.ping, name="ping"),
    re_path(r"^ping/(?P<token>\w+)/(?P<suffix>start|fail|log|[0-9]{1,9})/?$", ping_views.ping),
]
