"""The Evaluate page in Chromium, with a small real model."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from itiviz.steering.export.files import read_file

pytestmark = [pytest.mark.browser, pytest.mark.weights]


def click_cell(page, across, hover):
    """Click the heatmap's cell at this share of its width, once its hover label shows."""
    plot = page.locator(".st-key-cells .nsewdrag")
    label = page.locator(".st-key-cells .hovertext", has_text=hover)
    for _ in range(100):  # A late redraw moves the chart and clears its hover.
        expect(plot).to_have_count(1)
        box = plot.bounding_box()
        if box is None:
            continue
        x, y = box["x"] + across * box["width"], box["y"] + box["height"] / 2
        page.mouse.move(x - 1, y)
        page.mouse.move(x, y)
        page.wait_for_timeout(500)
        if label.count():
            page.mouse.click(x, y)
            return
    pytest.fail(f"No hover says {hover}.")


def download_steering(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the steering").click()
    download.value.save_as(path)
    return read_file(path)


def test_the_download_for_the_hub_is_a_steering_with_its_card(page, tmp_path):
    page.goto("/Evaluate?section=export&alpha=2")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download it with a model card").click()
    shutil.unpack_archive(download.value.path(), tmp_path / "hub", "zip")
    assert read_file(tmp_path / "hub").alpha == 2
    assert "# A steering for" in (tmp_path / "hub" / "README.md").read_text("utf-8")


def test_one_button_gives_the_answer_on_the_first_screen_and_its_steering(page, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("/Evaluate?questions=4")
    page.get_by_role("button", name="Find out").press("Enter")
    expect(page.locator(".advice h2")).to_have_text("Too few questions to tell.")
    button = page.get_by_role("button", name="Download the steering")
    expect(button).to_be_in_viewport(ratio=1)
    alpha = float(button.inner_text().rpartition("= ")[2])
    assert download_steering(page, tmp_path / "mine.safetensors").alpha == alpha
    page.reload()
    expect(page.locator(".advice h2")).to_have_text("Too few questions to tell.")


def test_a_sweeps_cell_is_adopted_exported_and_opened_again(page, tmp_path):
    page.goto("/Evaluate?section=sweep&questions=4&alphas=0.5,1.5&ks=7")
    page.get_by_role("button", name="Run the sweep").click()
    expect(page.get_by_text("2 of 2 cells are scored").first).to_be_visible()
    expect(page.get_by_role("button", name="Run the sweep")).to_be_enabled()
    click_cell(page, 0.75, "α = 1.5, K = 7")
    expect(page).to_have_url(re.compile(r"alpha=1\.5&k=7"))
    page.get_by_text("Export", exact=True).click()
    file = tmp_path / "mine.safetensors"
    assert str(download_steering(page, file).setting) == "α = 1.5, K = 7, mass-mean"

    page.goto("/Evaluate?alpha=0.2&k=99")
    page.get_by_role("button", name="Change the steering").click()
    page.get_by_text("Use a steering file").click()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("now at strength α = 1.5")).to_be_visible()
