from pathlib import Path

import platformdirs
import pytest

from itiviz.core import settings
from itiviz.core.errors import ItivizError


def test_the_cache_follows_the_environment_on_every_call(cache_dir, monkeypatch):
    assert settings.cache_dir() == cache_dir
    monkeypatch.setenv("ITIVIZ_CACHE", "~/elsewhere")
    assert settings.cache_dir() == Path.home() / "elsewhere"


def test_a_checkout_keeps_its_own_cache_and_an_install_uses_the_users(tmp_path, monkeypatch):
    monkeypatch.delenv("ITIVIZ_CACHE")
    monkeypatch.setattr(settings, "_PACKAGE", tmp_path / "itiviz")
    (tmp_path / "app.py").touch()  # Another package's stray file does not make a checkout.
    assert settings.cache_dir() == platformdirs.user_cache_path("itiviz")
    assert settings.app_script() == tmp_path / "itiviz" / "_app" / "app.py"
    (tmp_path / "pyproject.toml").touch()
    assert settings.cache_dir() == tmp_path / "cache"
    assert settings.app_script() == tmp_path / "app.py"


@pytest.mark.parametrize(("value", "name"), [("", None), (" ", None), (" CUDA:1 ", "cuda:1")])
def test_device_name(value, name, monkeypatch):
    monkeypatch.setenv("ITIVIZ_DEVICE", value)
    assert settings.device_name() == name


@pytest.mark.parametrize(
    ("value", "url"),
    [
        ("off", None),
        (" OFF ", None),
        ("", "https://en.wikipedia.org/w/api.php"),
        ("https://wiki.example/API.php", "https://wiki.example/API.php"),
    ],
)
def test_wikipedia_url(value, url, monkeypatch):
    monkeypatch.setenv("ITIVIZ_WIKIPEDIA_URL", value)
    assert settings.wikipedia_url() == url


def test_the_cache_limit_is_a_size(monkeypatch):
    monkeypatch.setenv("ITIVIZ_CACHE_LIMIT", "1.5 gb")
    assert settings.cache_limit() == 1_500_000_000
    monkeypatch.setenv("ITIVIZ_CACHE_LIMIT", "plenty")
    with pytest.raises(ItivizError, match="ITIVIZ_CACHE_LIMIT must be a size"):
        settings.cache_limit()
