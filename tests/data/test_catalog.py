import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from itiviz.backend.removal import remove_uploads
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import catalog
from itiviz.data.catalog import read_data
from itiviz.data.uploads import save_upload

CONTENT = b"statement,label\nFire is hot.,1\nSand is wet.,0\n"


class Redirecting(BaseHTTPRequestHandler):
    """Serves the file one redirect away, as file hosts do. With no status, it hangs up."""

    def do_GET(self):
        if self.path == "/set.csv":
            self.send_response(302)
            self.send_header("Location", "/blob")
            self.end_headers()
        elif self.server.status:
            self.server.downloads += 1
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """A loopback host for the download called `sample`."""
    with HTTPServer(("127.0.0.1", 0), Redirecting) as host:
        host.status, host.body, host.downloads = 200, CONTENT, 0
        host.url = f"http://127.0.0.1:{host.server_port}/set.csv"
        download = catalog.Download(host.url, hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setitem(catalog.DOWNLOADS, "sample", download)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        yield host
        host.shutdown()


def test_a_download_happens_once_and_again_after_damage(server, cache_dir):
    first = read_data("sample")
    assert (read_data("sample"), len(first.rows), server.downloads) == (first, 2, 1)
    next(cache_dir.rglob("set.csv")).write_bytes(CONTENT + b"Snow is black.,1\n")
    assert (read_data("sample"), server.downloads) == (first, 2)


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(404, b"", "404"), (None, b"", "Cannot download"), (200, b"<p>Sign in</p>", "checksum")],
)
def test_a_failed_download_says_where_to_get_the_file(status, body, cause, server, cache_dir):
    server.status, server.body = status, body
    with pytest.raises(ItivizError, match=cause) as error:
        read_data("sample")
    assert f"Get it from {server.url} and give its path" in str(error.value)
    assert "\n" not in str(error.value)
    assert not list(cache_dir.rglob("*.csv"))


@pytest.mark.parametrize("name", ["startr", "", "."])
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(ItivizError, match=r"No data file .* starter.*truthfulqa"):
        read_data(name)


def test_a_limit_takes_a_seeded_sample(contrast_csv):
    assert read_data(contrast_csv, limit=7, seed=3) == read_data(contrast_csv).sample(7, 3)


def test_uploads_with_one_name_are_kept_apart_inside_the_cache(cache_dir):
    first = save_upload("mine.csv", CONTENT)
    second = save_upload("mine.csv", CONTENT + b"Snow is black.,0\n")
    assert [len(read_data(path).rows) for path in (first, second)] == [2, 3]
    assert save_upload("../../mine.csv", CONTENT) == first
    assert first.is_relative_to(cache_dir)


def test_an_upload_over_the_limit_is_not_stored(cache_dir):
    with pytest.raises(ItivizError, match="the limit is 50 MB"):
        save_upload("big.csv", bytes(limits.FILE_BYTES + 1))
    assert not cache_dir.exists()


def test_uploads_that_another_tab_has_removed_are_no_error():
    path = save_upload("mine.csv", CONTENT)
    remove_uploads([path.parent])
    remove_uploads([path.parent])
    assert not path.exists()
