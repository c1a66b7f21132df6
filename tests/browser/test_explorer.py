import re

import numpy as np
import pytest
from playwright.sync_api import expect

import itiviz
from tests import tiny
from tests.browser.moves import go

pytestmark = [pytest.mark.browser, pytest.mark.weights]

CURVES = """.filter(trace => trace.mode != 'markers').map(
    ({x, y, z}) => [x, y, ...z ?? []].flatMap(values => [...values]))"""
SKETCHED = "document.querySelector('.explorer').explorer.sketched.data" + CURVES
PLOTTED = "document.querySelector('.projection .plot')._fullData" + CURVES
IS_PAINTED = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"


def place(page, part, across, down):
    plot = page.locator(f".{part} .nsewdrag").first
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def point_at(page, layer, head, shape=(30, 9)):
    expect(page.locator("[data-test-script-state=running]")).to_have_count(0)
    page.mouse.move(*place(page, "heatmap", (head + 0.5) / shape[1], 1 - (layer + 0.5) / shape[0]))
    expect(page.locator(".projection")).to_have_attribute("data-head", f"L{layer}H{head}")


def click_cell(page, layer, head):
    point_at(page, layer, head)
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_text(f"Inside L{layer}H{head}")).to_be_visible()


def lasso(page):
    page.mouse.move(*place(page, "projection", 0.02, 0.02))
    page.mouse.down()
    for corner in ((0.98, 0.02), (0.98, 0.98), (0.02, 0.98)):
        page.mouse.move(*place(page, "projection", *corner), steps=3)
    page.mouse.up()


def test_a_click_on_a_cell_opens_its_head_which_follows_the_visitor(page):
    page.goto("/Heads")
    click_cell(page, 3, 7)
    expect(page.locator(".projection .scatterlayer .point")).to_have_count(88 + 2)  # The arrow.
    page.keyboard.press("ArrowUp")
    expect(page.locator(".projection")).to_have_attribute("data-head", "L4H7")
    go(page, "Home")
    go(page, "Heads")
    expect(page).to_have_url(re.compile("head=L3H7"))
    page.reload()
    expect(page.locator(".readout")).to_contain_text("L3H7 is head 7 of layer 3")


def test_the_heatmap_shows_before_plotly_has_come(page):
    page.route("**/plotly.min.js", lambda _: None)  # Held until the route is removed.
    page.goto("/Heads", wait_until="commit")
    expect(canvas := page.locator(".heatmap canvas")).to_be_visible()
    assert canvas.evaluate(IS_PAINTED)
    page.locator(".heatmap").click()
    page.unroute_all()
    expect(canvas).to_be_hidden()
    point_at(page, 3, 7)


def test_no_click_on_a_head_is_lost_to_a_redraw(page):
    page.goto("/Heads?heads=picked")
    point_at(page, 0, 0)
    cells = [(3, 1), (7, 2), (3, 1), (12, 4), (20, 8), (25, 0), (28, 5)]
    places = [place(page, "heatmap", (h + 0.5) / 9, 1 - (layer + 0.5) / 30) for layer, h in cells]
    for pause, (x, y) in enumerate(places):
        page.mouse.click(x, y)
        page.wait_for_timeout(60 * pause)
    expect(page.get_by_text("Inside L28H5")).to_be_visible()
    expect(page).to_have_url(re.compile("picked=L7H2%2CL12H4%2CL20H8%2CL25H0%2CL28H5"))


def test_a_layer_and_a_head_can_be_typed_without_a_pause(page):
    page.goto("/Heads?head=L1H1")
    point_at(page, 0, 0)
    page.get_by_role("spinbutton", name="Layer").select_text()
    for key in ("2", "1", "Tab", "6", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Inside L21H6")).to_be_visible()


def test_under_pca_the_line_above_the_plot_names_the_head_that_is_plotted(page):
    page.goto("/Heads?head=L1H1&projection=pca")
    expect(page.locator(".projection")).to_have_attribute("data-head", "L1H1")
    page.locator(".heatmap").press("ArrowUp")
    expect(page.locator(".hint")).to_contain_text("L2H1")
    expect(page.locator(".readout")).to_contain_text("L1H1 is head 1")


def test_back_returns_to_the_head_before(page):
    page.goto("/Heads?head=L1H1")
    click_cell(page, 3, 7)
    expect(page).to_have_url(re.compile("head=L3H7"))
    page.mouse.move(0, 0)
    page.go_back()
    expect(page.locator(".readout")).to_contain_text("L1H1 is head 1")


def test_the_keys_draw_what_the_server_would_without_asking_it(page):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    page.goto("/Heads?head=L1H1&alpha=2")
    point_at(page, 9, 4)
    expect(page.get_by_text("Inside L1H1")).to_be_visible()
    before = len(sent)
    page.locator(".heatmap").press("ArrowUp")
    expect(page.locator(".projection")).to_have_attribute("data-head", "L10H4")
    previewed = page.evaluate(SKETCHED)
    assert len(sent) == before
    assert page.locator(".projection canvas").evaluate(IS_PAINTED)
    expect(page.locator(".projection canvas")).to_be_visible()
    page.goto("/Heads?head=L10H4&alpha=2")
    expect(page.locator(".projection")).to_have_attribute("data-head", "L10H4")
    for ours, theirs in zip(previewed, page.evaluate(PLOTTED), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-2, atol=1e-3 * max(np.abs(theirs)))


def test_lassoed_points_are_listed_and_one_is_read_inside_the_head(page):
    page.goto("/Heads")
    point_at(page, 9, 4)  # Every head's points have come.
    lasso(page)
    expect(page.locator(".lassoed li")).to_have_count(88)
    page.locator(".lassoed li").first.click()
    expect(page.get_by_text("Its direction promotes")).to_be_visible()
    expect(page.locator(".projection .legend")).to_contain_text("the text below")
    expect(page.locator(".lassoed li")).to_have_count(88)
    page.locator(".projection").hover()
    with page.expect_download() as download:
        page.locator(".projection .modebar-btn").click()
    assert download.value.path().read_text(encoding="utf-8").startswith("<svg")


def test_the_report_explores_alone_and_keeps_text_as_text(browser, tiny_folder, tmp_path):
    markup = "</script><img src=x>"
    rows = [(markup + q, a, label, markup) for q, a, label, _ in tiny.contrast_rows(20)]
    study = itiviz.build(tiny_folder, tiny.write_contrast(tmp_path / "set.csv", rows))
    effect = itiviz.effects(study).loc["L1H2", "effect"]
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(itiviz.save_report(study, tmp_path / "report.html").as_uri())
        page.get_by_role("button", name="Effect").click()
        point_at(page, 1, 2, shape=(2, 4))
        expect(page.locator(".readout")).to_contain_text(f"{abs(effect):.3f}")
        lasso(page)
        expect(page.locator(".lassoed li").first).to_contain_text(markup)
        assert page.locator("img").count() == 0
