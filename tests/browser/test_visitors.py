"""What only a browser can show: its cookie, and what it sends back when it has missed a run."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from itiviz.core import settings

pytestmark = [pytest.mark.browser, pytest.mark.weights]


def miss_the_first_run(page):
    """As on a busy machine, where a second run can start before the first has been drawn."""
    missed = []

    def relay(browser):
        server, requests = browser.connect_to_server(), []

        def up(message):
            if BackMsg.FromString(message).HasField("rerun_script"):
                requests.append(message)
            server.send(message)

        def down(message):
            if missed:
                browser.send(message)
            elif ForwardMsg.FromString(message).HasField("script_finished"):
                missed.append(message)
                server.send(requests[0])

        browser.on_message(up)
        server.on_message(down)

    page.route_web_socket(re.compile("/_stcore/stream"), relay)
    return missed


def test_controls_keep_their_values_when_the_browser_misses_their_first_run(page):
    chosen = {"alpha": "1.5", "k": "7", "alphas": "0.5,1.5", "ks": "7", "budget": "0.3"}
    missed = miss_the_first_run(page)
    page.goto("/Evaluate?section=sweep&" + "&".join(map("=".join, chosen.items())))
    expect(page.get_by_role("button", name="Run the sweep")).to_be_visible()
    assert missed
    page.get_by_text("This setting", exact=True).click()
    expect(page.get_by_role("button", name="Evaluate this setting")).to_be_visible()
    expect(page).to_have_url(re.compile("section=setting"))
    assert dict(parse_qsl(urlsplit(page.url).query)).items() >= chosen.items()
    expect(page.get_by_text("now at strength α = 1.5")).to_be_visible()


def test_another_browser_with_the_same_link_can_neither_see_nor_stop_a_build(
    page, browser, release
):
    page.goto(f"/?model={settings.SMALL_MODEL}&study=none&seed=3")
    page.get_by_role("button", name="Build study").click()
    expect(page.get_by_text("Reading heads")).to_be_visible()
    with browser.new_context() as context:
        (other := context.new_page()).goto(page.url)
        expect(other.get_by_text("such work from another browser")).to_be_visible()
        expect(other.get_by_text("Reading heads")).to_have_count(0)
    page.reload()
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    expect(page.get_by_text("The build was stopped.")).to_be_visible()
