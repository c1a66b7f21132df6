"""The app on loopback, and how long its pages take in Chromium."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from statistics import median
from typing import Any, NamedTuple

from playwright.sync_api import sync_playwright

TRIES = 7
_QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
# By the browser's clock, since asking it would wait for whatever it draws next.
_NOTE_HEATMAP = """new MutationObserver((_, observer) => {
    if (!document.querySelector(".heatmap.sketched")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => window.heatmapPainted = Date.now() / 1000));
}).observe(document, {childList: true, subtree: true})"""
_POINTED = """([x, y]) => new Promise(done => {
    const shown = () => document.querySelector(".projection").dataset.head;
    const [before, since] = [shown(), performance.now()];
    const move = new PointerEvent("pointermove", {clientX: x, clientY: y});
    document.querySelector(".heatmap").dispatchEvent(move);
    const wait = () => requestAnimationFrame(() => setTimeout(
        shown() == before ? wait : () => done((performance.now() - since) / 1000)));
    wait();
})"""


class Visit(NamedTuple):
    page: Any
    pid: int
    started: float


@contextmanager
def visit():
    """A browser that has cached nothing, and a server that has just begun to listen."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "itiviz", "app", "--port", str(port), "--no-browser"]
    quietly = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_QUIET.split()
        )
        size = {"width": 1280, "height": 1000}
        page = browser.new_page(base_url=f"http://127.0.0.1:{port}", viewport=size)
        page.set_default_timeout(180_000)
        started = time.perf_counter()
        with subprocess.Popen(command, **quietly) as server:
            try:
                server.stdout.readline()  # Until this line, the command itself may hold the port.
                while server.poll() is None:
                    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.02)
                yield Visit(page, server.pid, started)
            finally:
                server.kill()


def at_rest(page):
    page.wait_for_timeout(500)
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_timeout(500)


def seconds_until(page, condition, since):
    page.wait_for_function(condition)
    page.evaluate(_PAINTED)
    return time.perf_counter() - since


def heads_page(visit, study):
    """From the server's start to each figure, and medians from a move to its projection.

    The first move into a layer may have to fetch it. The second stays within the layer.
    """
    page, first, second = visit.page, [], []
    page.add_init_script(_NOTE_HEATMAP)
    page.goto(f"/Heads?study={study.id}", wait_until="commit")
    painted = page.wait_for_function("window.heatmapPainted").json_value()
    start = painted - (time.time() - time.perf_counter()) - visit.started
    whole = seconds_until(page, "document.querySelector('.projection[data-head]')", visit.started)
    for n in range(TRIES):
        at_rest(page)
        box = page.locator(".heatmap .nsewdrag").bounding_box()
        y = box["y"] + (n + 0.6) / (TRIES + 1) * box["height"]
        for moves, across in ((first, 0.3), (second, 0.7)):
            moves.append(page.evaluate(_POINTED, [box["x"] + across * box["width"], y]))
            page.wait_for_timeout(300)
    print("  moves", *(f"{seconds:.3f}" for seconds in (*first, *second)))
    return {
        "start_to_heatmap_s": start,
        "start_to_projection_s": whole,
        "new_layer_to_projection_s": median(first),
        "pointer_to_projection_s": median(second),
    }
