"""The app on loopback with real weights, and Chromium."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.servers import serving

PATIENCE_MS = 180_000
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
# Without a GPU, drawing a spinner takes a core from the model.
STILL = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("*, ::before, ::after {animation: none !important}");
    document.adoptedStyleSheets.push(sheet);
}"""


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if path is None:
        pytest.skip("Chromium is not on the PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET.split())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("app")


@pytest.fixture(scope="module")
def url(browser, real_cache, folder, pytestconfig):
    """Served by `itiviz app` from another folder."""
    shutil.copytree(real_cache, folder / "cache")
    program = [sys.executable, Path(__file__).with_name("paced.py")]
    with serving(program, folder, checkout=pytestconfig.rootpath) as address:
        yield address


@pytest.fixture
def release(folder):
    """Answers and builds stay unfinished until this is called."""
    (hold := folder / "hold").touch()
    yield hold.unlink
    hold.unlink(missing_ok=True)


@pytest.fixture
def page(browser, url):
    """Fails if the page shows an exception or asks for anything but the app."""
    elsewhere = []

    def refuse(route):
        elsewhere.append(route.request.url)
        route.abort()

    with browser.new_context(base_url=url, viewport={"width": 1280, "height": 1000}) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda address: not address.startswith(url), refuse)
        context.add_init_script(STILL)
        page = context.new_page()
        yield page
        assert page.get_by_test_id("stException").count() == 0
    assert elsewhere == []
