"""What the script adds: a page that refreshes itself, says when it cannot, and has a drawer."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, sign_in
from tests.support.waiting import eventually


@pytest.fixture
def page(open_page):
    return open_page()


def refresh(page):
    """Has the page refresh now, as it does on returning to its tab, and waits for the new content."""
    page.evaluate("document.querySelector('#alerts').dataset.old = ''")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#alerts[data-old]")).to_have_count(0)


def test_a_refresh_keeps_focus_scroll_ticks_and_open_menus(site, open_page, project):
    site.api.fire(*(f"job/{number:02}" for number in range(30)), project=project)
    page = open_page(viewport=PHONE)
    page.goto(f"/projects/{project}/alerts/")
    page.locator("summary", has_text="Filter").click()
    page.get_by_label("Path").fill("half-typ")
    refresh(page)
    expect(page.get_by_label("Path")).to_be_focused()
    page.get_by_role("checkbox", name="Tick job/20").check()
    snooze = page.locator(".alert", has_text="job/21").get_by_role("button", name="Snooze")
    snooze.focus()
    position = snooze.bounding_box()

    site.api.fire("job/first-in-the-list", project=project, observed_at="2020-01-01T00:00:00Z")
    expect(page).to_have_title(re.compile(r"^\(31\) Alerts"))
    expect(page.locator("link[rel=icon]")).to_have_attribute("href", re.compile("error"))
    expect(snooze).to_be_focused()
    expect(page.get_by_role("checkbox", name="Tick job/20")).to_be_checked()
    expect(page.get_by_label("Path")).to_be_visible()
    expect(page.get_by_label("Path")).to_have_value("half-typ")
    assert snooze.bounding_box() == pytest.approx(position, abs=1)
    assert min(position["height"], position["width"]) >= 44

    snooze.click()
    refresh(page)
    expect(page.get_by_role("dialog")).to_contain_text("Snooze job/21")


def test_the_drawer_has_an_address_and_closes_with_escape_or_back(site, page, project):
    site.api.fire(project=project)
    address = f"{site.url}/projects/{project}/alerts/?environment=production"
    page.goto(address)
    link, drawer = page.get_by_role("link", name="db", exact=True), page.locator("#drawer")
    for close in (lambda: page.keyboard.press("Escape"), page.go_back, drawer.get_by_role("link", name="Close").click):
        link.click()
        expect(drawer).to_contain_text("Nobody hears this alert.")
        expect(page).to_have_url(re.compile(r"/alerts/\d+/$"))
        refresh(page)
        close()
        expect(drawer).to_be_hidden()
        expect(page).to_have_url(address)
        expect(link).to_be_focused()

    page.go_forward()
    drawer.get_by_role("button", name="Snooze").click()
    page.get_by_role("button", name="1 hour").click()
    expect(drawer.get_by_role("button", name="End snooze")).to_be_focused()
    page.reload()
    expect(page.get_by_role("heading", name="What broke")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("Production: 1 firing")).to_be_visible()


def test_times_are_in_the_viewers_zone(site, open_page, project):
    site.api.fire(project=project)
    [alert] = site.api.alerts(f"project={project}")
    page = open_page(timezone_id="Asia/Tokyo")
    page.goto(alert["url"])
    since = datetime.fromisoformat(alert["failing_since"]).astimezone(ZoneInfo("Asia/Tokyo"))
    expect(page.locator(".lead")).to_contain_text(f"{since:%H:%M} JST")


def test_acting_on_what_has_just_resolved_says_so(site, page, project):
    site.api.fire(project=project)
    page.goto(f"/projects/{project}/alerts/")
    page.route(f"**/projects/{project}/alerts/", lambda route: None)  # holds the refreshes back
    site.api.report("ok", project=project)
    page.get_by_role("button", name="Acknowledge", exact=True).click()
    expect(page.locator("#toast")).to_have_text("That is resolved already.")
    page.unroute_all(behavior="ignoreErrors")


def test_a_refused_form_keeps_the_secret_in_the_browser_only(page, project, receiver):
    page.goto(f"/sources/new/?project={project}&provider=http")
    for label, text in {"Path": "a", "URL": "example.com", "Secret": "sk-typed"}.items():
        page.get_by_label(label, exact=True).fill(text)
    with page.expect_response(lambda response: response.request.method == "POST") as refusal:
        page.get_by_role("button", name="Add credential").click()
    expect(page.get_by_text("starts with https://")).to_be_visible()
    assert "sk-typed" not in refusal.value.text()
    expect(page.get_by_label("Secret", exact=True)).to_have_value("sk-typed")


def test_stale_data_never_looks_calm(site, page, tmp_path, template):
    with template.installation(tmp_path) as own:
        api = own.start_with_admin()
        api.report("ok")
        page.goto(f"{own.url}/alerts/")
        sign_in(page)
        calm, icon = page.locator(".verdict").get_by_text("All clear"), page.locator("link[rel=icon]")
        expect(calm).to_be_visible()
        expect(icon).to_have_attribute("href", re.compile("good"))

        def expect_only(warning):
            expect(page.locator(".notice.error").filter(visible=True)).to_have_text([re.compile(f"^{warning}")])
            expect(calm).to_be_hidden()
            expect(icon).to_have_attribute("href", re.compile("stale"))

        own.stop()
        expect_only("Connection lost")
        own.start("web")
        expect_only("The worker has stopped")
        own.stop()
        own.start()
        expect(calm).to_be_visible()
        page.context.clear_cookies(name="pulsvault_session")
        expect_only("Your session has expired")
        page.get_by_role("link", name="Sign in again").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.errors.clear()  # the browser reports each request that failed on purpose


def acknowledged(site, project):
    return [alert["path"] for alert in site.api.alerts(f"project={project}") if alert["acknowledged"]]


@pytest.mark.parametrize("pause", [30, 200])
def test_a_double_tap_acknowledges_one_alert(site, open_page, project, pause):
    site.api.fire("a", "b", "c", project=project)
    page = open_page(viewport=PHONE)
    # The page's timers count the pause alone, however long a busy machine takes over the taps.
    page.clock.pause_at(datetime.now(UTC) + timedelta(minutes=1))
    page.goto(f"/projects/{project}/alerts/")
    spot = page.get_by_role("button", name="Acknowledge", exact=True).first.bounding_box()
    for _ in range(2):
        page.mouse.click(spot["x"] + 20, spot["y"] + 20)
        page.wait_for_timeout(pause)
        page.clock.run_for(pause)
    page.clock.resume()
    expect(page.locator("#toast")).to_have_text("Acknowledged a.")
    expect(page.locator("html[data-acting]")).to_have_count(0)
    assert acknowledged(site, project) == ["a"]


def test_after_acknowledging_by_keyboard_the_focus_stays_in_view(site, page, project):
    site.api.fire(*(f"job/{number:02}" for number in range(30)), project=project)
    page.goto(f"/projects/{project}/alerts/")
    page.get_by_role("button", name="Acknowledge", exact=True).first.press("Enter")
    expect(page.get_by_role("link", name="job/01")).to_be_focused()


def test_an_action_that_fails_says_so_although_a_refresh_came_meanwhile(site, page, project):
    site.api.fire(project=project)
    page.goto(f"/projects/{project}/alerts/")
    held = []
    page.route("**/acknowledge/", lambda route: held.append(route))
    page.get_by_role("button", name="Acknowledge", exact=True).click()
    with page.expect_response(f"**/projects/{project}/alerts/"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    eventually(lambda: page.wait_for_timeout(20) or held)[0].abort()  # Playwright hands over routes only while called
    expect(page.locator("#toast")).to_contain_text("may not have been done")
    page.errors.clear()


def test_a_lost_connection_shows_however_far_the_page_is_scrolled(site, open_page, project):
    site.api.fire(*map(str, range(30)), project=project)
    page = open_page(viewport=PHONE)
    page.goto(f"/projects/{project}/alerts/")
    page.get_by_role("link", name="20", exact=True).hover()
    page.context.set_offline(True)
    expect(page.get_by_text("Connection lost.")).to_be_in_viewport()
    expect(page).to_have_title(re.compile("^Out of date: "))
    page.errors.clear()


def test_a_page_stays_in_its_team_when_another_tab_switches(site, open_page, project):
    site.add_user(team="second")
    page = open_page()
    site.api.fire(project=project)
    page.goto(f"/alerts/?project={project}")
    other = page.context.new_page()
    other.goto("/alerts/")
    other.locator("summary", has_text="Switch team").click()
    other.get_by_role("button", name="second").click()
    expect(other.get_by_text("Nothing is watched yet")).to_be_visible()
    refresh(page)
    expect(page.get_by_role("link", name="db", exact=True)).to_be_visible()
    other.reload()
    expect(other.get_by_text("Nothing is watched yet")).to_be_visible()
