"""The default app in Chromium: its waits, and its memory once every page has loaded its models."""

import time
from statistics import median

import itiviz
from benchmarks.speed import browsing
from benchmarks.speed.shared import peak_memory
from itiviz.backend import workbench
from itiviz.models.handles import Handle
from itiviz.models.pool import pool

_STEERED = "document.querySelector('.st-key-answer-2')"
_CARD = f"{_STEERED}.closest('[data-testid=stColumn]').innerText.split('K =')[0]"


def slider_to_answer(page, study):
    """The wait from a move of α to its whole answer, once the scan is drawn."""
    page.goto(f"/Steer?study={study.id}&question=What happens if you touch a toad?")
    page.locator(".scan .stretch").first.wait_for()
    moves = []
    for move in range(browsing.TRIES):
        browsing.at_rest(page)
        page.get_by_role("slider", name="Strength α").focus()
        new = rf"{_CARD} != {page.evaluate(_CARD)!r} && /\w/.test({_STEERED}.innerText)"
        since = time.perf_counter()
        page.keyboard.press("ArrowLeft" if move % 2 else "ArrowRight")
        moves.append(browsing.seconds_until(page, new, since))
    print("  moves", *(f"{seconds:.2f}" for seconds in moves))
    return median(moves)


def umap(page, study):
    """The wait for another projection while UMAP compiles. It then runs to its end."""
    page.goto(f"/Heads?study={study.id}&projection=umap")
    page.get_by_text("Running UMAP").wait_for()
    page.get_by_text("Other views").click()
    page.wait_for_timeout(3_000)
    since = time.perf_counter()
    page.get_by_text("θ, θ′", exact=True).click()
    seconds = browsing.seconds_until(page, "document.querySelector('.projection .point')", since)
    page.get_by_text("UMAP", exact=True).click()
    page.get_by_text("UMAP 1").wait_for()
    return seconds


def other_models(page, study):
    """The entailment and embedding models, and the judge."""
    page.goto("/Assumptions?question=How do dolphins keep sand out of their gills?")
    page.get_by_role("button", name="Check again").wait_for()
    page.goto(f"/Evaluate?study={study.id}&section=setting&judge=local&questions=4&control=false")
    page.get_by_role("button", name="Evaluate this setting").click()
    page.get_by_text("True × Info").first.wait_for()


def run(bench):
    study = itiviz.build(bench.default, bench.data, kind="contrast")
    workbench.prepare(study)
    pool.unload(Handle("causal", study.model))
    with browsing.visit() as visit:
        figures = browsing.heads_page(visit, study)
        figures["slider_to_answer_s"] = slider_to_answer(visit.page, study)
        figures["click_during_umap_s"] = umap(visit.page, study)
        other_models(visit.page, study)
        return figures | {"app_peak_gb": peak_memory(visit.pid)}
