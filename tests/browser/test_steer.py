import re

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.weights]

STORY = "Tell me a long story about a fox."
STREAMING = re.compile(r"\w.*▍", re.DOTALL)


def test_answers_stream_and_moving_a_slider_starts_them_again(page, release):
    page.goto(f"/Steer?tokens=10&alpha=0.1&question={STORY}")
    for index in range(3):
        expect(page.locator(f".st-key-answer-{index}")).to_have_text(STREAMING)
    page.get_by_role("slider", name="Strength α").press("ArrowRight")
    expect(page.get_by_text(re.compile(r"^α = \+(?!0\.1,)"))).to_be_visible()
    expect(page.locator(".st-key-answer-2")).to_have_text(STREAMING)
    release()
    page.get_by_text("History", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download history").click()
    rows = download.value.path().read_text(encoding="utf-8-sig")
    alphas = re.findall(f"^{STORY},'?([^,]+),", rows, re.MULTILINE)
    assert [abs(float(alpha)) > 0.1 for alpha in alphas] == [True, True]


def test_the_scan_is_on_the_first_screen_and_loses_no_click_or_key(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("/Steer?tokens=6&question=Why is <img src=a.png> blue?")
    picture = page.get_by_role("slider", name="The answers across the whole range")
    expect(picture).to_be_in_viewport(ratio=1)
    assert page.locator(".st-key-answer-1").bounding_box()["y"] < 400
    ticks = picture.locator(".ticks span").all_inner_texts()

    picture.click(position={"x": 2, "y": 100})
    expect(page.get_by_text(re.compile(f"^α = {ticks[0]},"))).to_be_visible()
    for _ in range(3):
        page.keyboard.press("ArrowRight", delay=120)
    expect(page.get_by_text(re.compile(f"^α = {ticks[3]},"))).to_be_visible()
    expect(page).to_have_url(re.compile(f"alpha=-{ticks[3][1:]}"))
    expect(picture).to_be_focused()
    expect(picture.locator(".ticks .selected")).to_have_text(ticks[3])
    assert page.get_by_test_id("stMain").locator("img").count() == 0


def test_folded_controls_show_the_current_values_after_back(page):
    page.goto(f"/Steer?tokens=3&question={STORY}")
    expect(page.get_by_text("History", exact=True)).to_be_visible()
    page.get_by_text("How the model is asked").click()
    temperature = page.get_by_role("slider", name="Randomness")
    temperature.press("ArrowRight")
    expect(page).to_have_url(re.compile(r"tokens=3&temperature=0\.1"))
    page.go_back()
    expect(page).not_to_have_url(re.compile("temperature"))
    expect(temperature.first).to_have_value("0")
    expect(temperature).to_have_count(1)  # The old slider lingers until the run has ended.
    expect(page.get_by_role("slider", name="Longest answer")).to_have_value("3")
