"""One running installation and one Chromium for each module."""

from itertools import count

import pytest

from tests.support.browser import chromium, new_page

numbers = count()


@pytest.fixture(scope="module")
def site(tmp_path_factory, template):
    with template.installation(tmp_path_factory.mktemp("site")) as site:
        site.api = site.start_with_admin()
        yield site


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def project(site):
    """The slug of a project that no other test uses."""
    slug = f"project-{next(numbers)}"
    site.api.post("/projects", {"slug": slug, "name": slug})
    return slug


@pytest.fixture
def open_page(site, browser):
    """Opens pages as the admin. Their consoles must stay free of errors."""
    pages = []

    def open_page(**options):
        pages.append(page := new_page(browser, site.url, **options))
        # With its zone known, a page does not refresh itself the moment that it has loaded.
        cookies = [*site.signed_in().cookies.items(), ("pulsvault_zone", "UTC")]
        page.context.add_cookies([{"name": name, "value": value, "url": site.url} for name, value in cookies])
        return page

    yield open_page
    for page in pages:
        page.context.close()
        # htmx logs these two when an action replaces a refresh that is under way.
        replaced = ("htmx:sendAbort", "htmx:afterRequest")
        assert [error for error in page.errors if not error.startswith(replaced)] == []
