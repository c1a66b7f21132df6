import re

import pytest
from playwright.sync_api import expect

from itiviz.core import settings
from tests.browser.moves import go

pytestmark = [pytest.mark.browser, pytest.mark.weights]

OVERFLOW = "main => main.scrollWidth - main.clientWidth"


def test_a_whole_card_takes_a_click_and_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/")
    card = page.locator(".st-key-way-in-1")
    expect(card).to_contain_text("Look at the heads")
    assert page.get_by_test_id("stMain").evaluate(OVERFLOW) == 0
    card.click(position={"x": 50, "y": 50})  # On its drawing.
    expect(page.locator(".readout")).to_contain_text("is head")
    assert page.get_by_test_id("stMain").evaluate(OVERFLOW) == 0


def test_a_build_shows_a_heatmap_survives_a_reload_and_can_be_stopped(page, release):
    page.goto(f"/?model={settings.SMALL_MODEL}&study=none")
    page.get_by_role("button", name="Build study").click()
    progress = page.get_by_text(re.compile(r"Reading heads: [\d,]+ of 2,400, about .* left"))
    expect(page.get_by_text("Provisional: from 128 of 2,400 answers")).to_be_visible()
    expect(page.locator(".cells [title]")).to_have_count(30 * 9)
    page.reload()
    expect(progress).to_be_visible()
    go(page, "Assumptions")
    expect(progress).to_be_visible()
    stop = page.get_by_test_id("stSidebar").get_by_role("button", name="Stop")  # Not Streamlit's.
    stop.click()
    # Leaving the page at once could discard the click before the server has handled it.
    expect(stop).to_have_count(0)
    go(page, "Home")
    expect(page.get_by_text("The build was stopped.")).to_be_visible()
