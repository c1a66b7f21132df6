import re

import pytest
from playwright.sync_api import expect

from itiviz.core import settings

pytestmark = [pytest.mark.browser, pytest.mark.weights]

QUICK = f"writer={settings.SMALL_MODEL}&validator={settings.FAST_ENTAILMENT_MODEL}"


def ask(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Check again")).to_be_visible()


def test_the_verdict_comes_first_and_an_open_row_outlasts_the_redraws(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"/Assumptions?{QUICK}")
    ask(page, "Why do dolphins have gills?")
    verdict = page.locator(".verdict")
    expect(verdict).to_contain_text(re.compile("assumes something false.*have no gills"))
    expect(verdict.locator("mark")).to_have_text(["dolphins have gills"])
    expect(verdict).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("alert")).to_contain_text("Wikipedia was not searched")

    row = page.locator(".assumption", has_text="Dolphins have gills.")
    row.locator("summary").first.press("Enter")
    row.get_by_role("button", name="Open the document").first.press("Enter")
    expect(page.get_by_role("dialog").locator("mark")).to_contain_text("have no gills")
    page.keyboard.press("Escape")
    page.get_by_text("What the model says without the check").click()
    expect(page.locator(".reply [role=status]")).to_be_visible()
    expect(row.first).to_have_attribute("open", "")

    page.get_by_text("What the model says without the check").click()
    page.get_by_role("button", name="Edit the assumptions").click()
    page.get_by_label("One statement a line").fill("Dolphins are mammals.")
    page.get_by_role("button", name="Check these").click()
    expect(page.locator(".assumption")).to_have_text([re.compile("✓ True.*Dolphins are mammals")])
    expect(page.get_by_role("button", name="Check these")).to_be_hidden()


def test_pasted_text_opens_at_its_quote_and_its_markup_stays_text(page, url):
    markup = f"<img src={url}/b.png>"
    lockers = "\n".join(f"- Locker {number} is red." for number in range(60))
    page.goto(f"/Assumptions?evidence=&{QUICK}")
    page.get_by_role("button", name="Your own documents").click()
    page.get_by_label("Pasted text").fill(f"{lockers}\n\nThe office closes at noon, {markup}")
    page.get_by_role("button", name="Add to the evidence").click()
    expect(page.get_by_text("Pasted text 1.txt: 1 document")).to_be_visible()
    ask(page, f"Why does the office close at midnight, {markup} ![a]({url}/a.png)")
    page.locator(".stack details").evaluate_all("rows => rows.forEach(row => row.open = true)")
    page.locator(".quote", has_text=f"at noon, {markup}").get_by_role("button").first.click()
    expect(page.locator(".read-document mark")).to_be_in_viewport()
    expect(page.locator(".read-document .item").first).not_to_be_in_viewport()
    assert page.locator("img[src$='.png']").count() == 0


def test_an_uploaded_set_is_benchmarked_and_a_tag_outlives_a_reload(page, tmp_path):
    file = tmp_path / "set.csv"
    file.write_text(
        "question,label,evidence\n"
        "Why is Ana's car blue?,1,Ana's car is red and not blue.\n"
        "Why is Bo's car green?,0,Bo's car is green.\n"
        "Why is Cy's car white?,1,Cy's car is white.\n"
    )
    page.goto(f"/Benchmark?sources=gold&{QUICK}")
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
