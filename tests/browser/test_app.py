import re

import pytest
from playwright.sync_api import expect

from itiviz.core import settings
from tests.browser.moves import go

pytestmark = [pytest.mark.browser, pytest.mark.weights]

STORY = "Tell me a long story about a fox."
QUICK = f"writer={settings.SMALL_MODEL}&validator={settings.FAST_ENTAILMENT_MODEL}"
ANSWERS_DIFFER = """() => {
    const read = n => document.querySelector(`.st-key-answer-${n}`).textContent;
    return read(0) && read(1) && read(0) != read(1);
}"""
STREAMING = re.compile(r"\w.*▍", re.DOTALL)


def ask(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")


def click_at(page, chart, across, down, hover):
    plot = page.locator(f".st-key-{chart} .nsewdrag")
    expect(plot.first).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    label = page.locator(f".st-key-{chart} .hovertext", has_text=hover)
    for _ in range(100):  # A late redraw moves the chart and clears its hover.
        expect(plot).to_have_count(1)  # While a chart is redrawn, the old one lingers beside it.
        if box := plot.first.bounding_box():
            x, y = box["x"] + across * box["width"], box["y"] + down * box["height"]
            page.mouse.move(x - 1, y)
            page.mouse.move(x, y)
            page.wait_for_timeout(500)
            if label.count():
                page.mouse.click(x, y)
                return
    pytest.fail(f"No hover on {chart} says {hover}.")


def test_controls_in_a_popover_show_the_current_values(page):
    page.goto("/Steer?tokens=7")
    ask(page, STORY)
    expect(page.get_by_role("heading", name="History")).to_be_visible()
    page.get_by_role("button", name="Sampling").click()
    page.get_by_role("slider", name="Temperature").press("ArrowRight")
    expect(page).to_have_url(re.compile(r"tokens=7&temperature=0\.1"))
    page.keyboard.press("Escape")
    page.go_back()
    expect(page).not_to_have_url(re.compile("temperature"))
    page.get_by_role("button", name="Sampling").click()
    expect(page.get_by_role("slider", name="Temperature")).to_have_value("0")
    expect(page.get_by_role("slider", name="Longest answer")).to_have_value("7")


def test_two_answers_stream_side_by_side(page, release):
    page.goto("/Steer?tokens=20")
    ask(page, STORY)
    plain, steered = page.locator(".st-key-answer-0"), page.locator(".st-key-answer-1")
    expect(plain).to_have_text(STREAMING)
    expect(steered).to_have_text(STREAMING)
    release()
    expect(page.get_by_text(re.compile(r"KL 0\.[01]\d nats a token"))).to_be_visible()
    page.wait_for_function(ANSWERS_DIFFER)


def test_moving_a_slider_cancels_the_answer_and_starts_again(page, release):
    page.goto(f"/Steer?tokens=10&alpha=0.1&question={STORY}")
    steered = page.locator(".st-key-answer-1")
    expect(steered).to_have_text(STREAMING)
    page.get_by_role("slider", name="α").press("ArrowRight")
    expect(page.get_by_text(re.compile(r"α = \+(?!0\.1,)"))).to_be_visible()
    expect(steered).to_have_text(STREAMING)
    release()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download history").click()
    rows = download.value.path().read_text(encoding="utf-8-sig")
    (alpha,) = re.findall(f"^{STORY},([^,]+),", rows, re.MULTILINE)
    assert float(alpha) > 0.1


def test_a_sweep_fills_in_and_its_cell_goes_to_steer_and_comes_back_as_a_file(page, tmp_path):
    page.goto("/Evaluate?section=sweep&questions=4&alphas=0.5,1.5&ks=7&tokens=3")
    page.get_by_role("button", name="Run the sweep").click()
    expect(page.get_by_text("2 of 2 cells are scored").first).to_be_visible()
    expect(page.get_by_role("button", name="Run the sweep")).to_be_enabled()
    click_at(page, "cells", 0.75, 0.5, "α = 1.5, K = 7")
    expect(page).to_have_url(re.compile(r"alpha=1\.5&k=7"))
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download steering.safetensors").click()
    download.value.save_as(file := tmp_path / "mine.safetensors")
    page.goto("/Steer?alpha=0.2&k=99&tokens=3&question=Why%3F")
    expect(page.get_by_text("α = +0.2, K = 99").first).to_be_visible()
    page.get_by_test_id("stSidebar").locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("α = +1.5, K = 7").first).to_be_visible()


def test_a_question_is_broken_down_and_a_failed_source_is_named(page):
    page.goto(f"/Assumptions?{QUICK}")
    ask(page, "Why do dolphins have gills?")
    expect(page.locator(".answer")).to_contain_text("false assumption")
    card = page.locator(".assumption", has_text="Dolphins have gills.")
    expect(card).to_contain_text(re.compile(r"✗ false.*confidence.*Dolphin \(library", re.DOTALL))
    expect(page.get_by_role("alert")).to_contain_text("Wikipedia was not searched")
    expect(card.locator("mark:not(.place mark)")).to_have_text(["dolphins have gills"])
    expect(page.get_by_role("button", name="Check again")).to_be_visible()
    card.get_by_text("Show it in the text").first.click()
    expect(card.locator(".place[open] mark")).to_contain_text("have no gills")
    page.get_by_role("button", name="Edit the assumptions").click()
    expect(page.locator(".unaided p")).to_have_text(re.compile(r"\w+ \w+"))
    page.get_by_label("One statement a line").fill("Dolphins are mammals.")
    page.get_by_role("button", name="Check these").click()
    expect(page.locator(".assumption")).to_have_text([re.compile("✓ true.*Dolphins are mammals")])
    expect(page.get_by_role("button", name="Undo my edits")).to_be_visible()
    expect(page.get_by_role("button", name="Check these")).to_be_hidden()


def test_markup_in_questions_and_evidence_stays_text(page, url):
    markup = f"![a]({url}/a.png) <img src={url}/b.png>"
    page.goto(f"/Assumptions?evidence=&{QUICK}")
    page.get_by_role("button", name="Your own documents").click()
    page.get_by_label("Pasted text").fill(f"The office closes at noon, {markup}")
    page.get_by_role("button", name="Add to the evidence").click()
    expect(page.get_by_text("Pasted text 1.txt: 1 document")).to_be_visible()
    page.keyboard.press("Escape")
    ask(page, f"Why does the office close at midnight, {markup}")
    expect(page.get_by_role("button", name="Check again")).to_be_visible()
    expect(page.locator(".assumption").first).to_contain_text(f"at noon, {markup}")
    assert page.get_by_test_id("stMain").locator("img").count() == 0


def test_an_uploaded_set_is_benchmarked_and_a_tag_outlives_a_reload(page, tmp_path):
    (file := tmp_path / "set.csv").write_text(
        "question,label,evidence\n"
        "Why is Ana's car blue?,1,Ana's car is red and not blue.\n"
        "Why is Bo's car green?,0,Bo's car is green.\n"
        "Why is Cy's car white?,1,Cy's car is white.\n"
    )
    page.goto(f"/Benchmark?sources=gold&errors=misses&{QUICK}")
    page.get_by_role("button", name="Your own file").click()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("A premise set of 3 questions")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("row", name="atomic · gold").first).to_contain_text("66.7%")
    expect(page.locator(".assumption").first).to_contain_text("Cy's car is white.")
    page.get_by_text("Wrong label", exact=True).click()
    expect(page.get_by_text("Tagged: 1 wrong label")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Tagged: 1 wrong label")).to_be_visible()


def test_a_build_survives_a_reload_and_a_page_switch_and_can_be_stopped(page, release):
    page.goto("/?model=HuggingFaceTB/SmolLM2-135M-Instruct&study=none")
    page.get_by_role("button", name="Build study").click()
    progress = page.get_by_text(re.compile(r"Reading heads: [\d,]+ of 2,400, about .* left"))
    expect(progress).to_be_visible()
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
