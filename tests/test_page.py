"""The page in Chromium. A simulated observer looks at the dots where the page draws them."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

import streamd
from streamd.simulation.observer import Observer
from streamd.simulation.person import Person
from tests.helpers import daemon_in_thread, require, started, wait_for

NAME = '<img src=x onerror="document.title=1">'
STREAM = "<script>desk</script> & co"

# The observer's screen has 45 pixels a degree, which the page does not know.
WATCH_THE_DOT = """
let last;
setInterval(() => {
  const box = [...document.querySelectorAll(".dot")].find((dot) => dot.checkVisibility())?.getBoundingClientRect();
  const place = box ? [(box.x - innerWidth / 2) / 45, (innerHeight / 2 - box.y) / 45] : null;
  if (String(place) !== last) look(place);
  last = String(place);
}, 10);
"""
HASTE = 6
HASTEN_THE_DOT = (
    f"{{const every = setInterval; window.setInterval = (job, ms) => every(job, ms === 1000 ? ms / {HASTE} : ms);}}"
)

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    require(path, "chromium is not on the PATH, and CHROMIUM is not set")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@contextmanager
def opened(browser, address, observer=None):
    page, errors = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: request.url.startswith(address) or errors.append(request.url))
    if observer:
        page.expose_function("look", observer.show)
        page.add_init_script(WATCH_THE_DOT + HASTEN_THE_DOT)
    page.goto(address)
    yield page
    page.close()
    assert not errors


def consent(page, name):
    page.get_by_role("button", name="Enrol someone").click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_label("I agree")).to_be_visible()  # it does not start without
    page.get_by_label("I agree").check()
    page.get_by_role("button", name="Start").click()


def test_someone_enrols_then_proves_that_they_are_there(browser, dots_cohort, endpoint, tmp_path):
    shutil.copytree(dots_cohort, tmp_path, dirs_exist_ok=True)
    observer = Observer(STREAM, Person(23))
    observer.speed = HASTE
    with (
        streamd.Console(endpoint, store=tmp_path) as console,
        daemon_in_thread(observer, publish=endpoint, store=tmp_path, require_liveness=300) as events,
        opened(browser, console.address, observer) as page,
    ):
        consent(page, NAME)
        assert page.evaluate("() => document.fullscreenElement !== null")
        expect(page.locator("#signal")).to_contain_text("1000 Hz")
        page.get_by_role("button", name="Continue").click()
        expect(page.locator("#passage")).to_be_visible()
        expect(page.locator("#gathered")).to_have_attribute("max", "150")
        expect(page.locator("#enrolment .dot")).to_be_visible()
        assert NAME not in [each.user for each in streamd.users(store=tmp_path)]
        expect(page.locator("#enrolled")).to_have_text(NAME)
        page.get_by_role("button", name="Close").click()
        [held] = [each for each in streamd.users(store=tmp_path) if each.user == NAME]
        assert (held.recordings, held.saccades >= 245) == (2, True)

        expect(page.locator("#detail")).to_contain_text("challenge is required")
        assert "accepted" not in [event["state"] for event in events]
        observer.speed = 1
        with started("challenge", "--connect", endpoint, "--json") as asking:
            expect(page.locator("#instruction")).to_be_visible()
            expect(page.locator("#outcome")).to_be_visible()
            print(result := json.loads(asking.stdout.read()))
            assert (asking.wait(), result["phase"], result["user"]) == (0, "passed", NAME)
        expect(page.locator("#outcome")).to_have_text(f"Passed: {NAME}")
        assert 0.15 < result["latency_s"] < 0.5
        page.keyboard.press("Escape")
        expect(page.locator("#state")).to_have_text("accepted")
        expect(page.locator("#user")).to_have_text(NAME)
        expect(page.locator("#liveness")).to_contain_text("s ago")
        expect(page.locator("#people")).to_contain_text(NAME)
        expect(page.locator("#about")).to_have_text(f"{STREAM} · simulated gaze")
        assert page.locator("img").count() == 0
        assert next(event for event in events if event["state"] == "accepted")["liveness_t"] == result["t"]


def painted(page, canvas, colour):
    count = """(canvas, colour) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
        .filter((_, at, data) => at % 4 === 0 && colour.every((level, part) => Math.abs(data[at + part] - level) < 8))
        .length"""
    return page.locator(canvas).evaluate(count, colour)


def test_the_live_view_draws_each_stream_and_fails_closed(browser, cohort, endpoint, tmp_path):
    shutil.copytree(cohort, tmp_path, dirs_exist_ok=True)
    desks = Observer("hers", Person(1)), Observer("x" * 150, Person(2))
    desks[0].speed = desks[1].speed = 3
    with streamd.Console(endpoint, store=tmp_path) as console, opened(browser, console.address) as page:
        with daemon_in_thread(*desks, user="p1", publish=endpoint, store=tmp_path):
            page.get_by_role("button", name="xxx").click()
            expect(page.locator("#state")).to_have_text("rejected")
            page.set_viewport_size({"width": 360, "height": 700})
            assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
            page.get_by_role("button", name="Challenge").click()
            expect(page.locator("#notice")).to_contain_text("Make this window larger")
            page.set_viewport_size({"width": 700, "height": 400})

            page.get_by_role("button", name="hers").click()
            expect(page.locator("#state")).to_have_text("accepted")
            expect(page.locator("#saccade-about")).to_contain_text("error 0.")
            expect(page.locator("#quality")).to_contain_text("1000 Hz")
            blue, orange, violet = [108, 182, 255], [245, 166, 91], [201, 160, 255]
            for canvas, colour in {"#evidence": violet, "#gaze": blue, "#saccade": orange, "#pareto": violet}.items():
                wait_for(lambda canvas=canvas, colour=colour: painted(page, canvas, colour) > 10)

            consent(page, "nobody")
            page.get_by_role("button", name="Close").click()
            expect(page.locator("#state")).to_have_text("accepted")
            console.close()
            expect(page.locator("#notice")).to_contain_text("Not connected")
            expect(page.locator("#detail")).to_contain_text("says nothing")
            assert page.locator("#state").text_content() == "unknown"
            assert streamd.status(endpoint)["streams"][0]["samples"] > 0
        assert len(streamd.users(store=tmp_path)) == 16


def test_the_demo_serves_its_console(browser):
    with started("demo", "--console") as demo:
        address = next(line for line in demo.stderr if "http" in line).split()[-1]
        with opened(browser, address) as page:
            expect(page.locator("#streams button")).to_have_count(3)
            expect(page.locator("#people-count")).to_have_text("16")
        demo.terminate()
        assert demo.wait(20) == 0
