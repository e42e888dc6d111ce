from concurrent.futures import ThreadPoolExecutor

import pytest

from pulsvault.links import public_link
from pulsvault.server.proxy import without_sub_path


@pytest.mark.parametrize("sub_path", ["/vault", "/tools/vault", "/alerts", "/status", "/al"])
@pytest.mark.parametrize("page", ["/alerts/", "/alerts/7/", "/status/acme/", "/static/app.js", "/v1/alerts", "/livez"])
def test_a_page_is_found_whether_or_not_the_proxy_strips_the_sub_path(sub_path, page):
    assert without_sub_path(page, sub_path) == without_sub_path(sub_path + page, sub_path) == page


def test_a_link_made_on_another_thread_has_the_sub_path(settings):
    settings.FORCE_SCRIPT_NAME = "/vault"
    with ThreadPoolExecutor() as pool:
        assert pool.submit(public_link, "ping", "token").result() == "http://testserver/vault/ping/token"
