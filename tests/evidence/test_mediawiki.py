"""Against a real MediaWiki on loopback, which has no CirrusSearch."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from itiviz.evidence.passages import passages
from itiviz.evidence.wikipedia import api
from itiviz.evidence.wikipedia.source import Wikipedia
from tests.serving import free_port, wait_for

pytestmark = pytest.mark.wiki

MEDIAWIKI = Path("/usr/share/mediawiki")
PAGES = {
    "Light": "'''Light''' travels at 3×10<sup>8</sup> metres a second.<ref>A textbook.</ref>",
    "Vitamin A": """Vitamin A helps the eyes.
== Sources ==
Liver is rich in it.
== Excess ==
Too much is harmful.
== References ==
A handbook.
== Notes ==
A remark.""",
    "Oxlip Bridge": """{| class="infobox"
! colspan="2" | Oxlip Bridge
|-
! Opened
| 1994
|}
It crosses the Brin.
== Tolls ==
{| class="wikitable"
! Vehicle !! Day !! Night
|-
| Car || £2 || £1
|}""",
    "Old Oxlip Crossing": "#REDIRECT [[Oxlip Bridge]]",
    "Dolphin": "It breathes air through a blowhole.",
    "Aquarium guide": "Visitors ask about dolphins and gills. Feeding starts at noon.",
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    if not (MEDIAWIKI.is_dir() and shutil.which("php")):
        pytest.skip("MediaWiki is not installed.")
    folder = tmp_path_factory.mktemp("wiki")
    port = free_port()
    for title, text in PAGES.items():
        (folder / f"{title}.txt").write_text(text, encoding="utf-8")
    place = {
        "cwd": folder,
        "env": {**os.environ, "MW_CONFIG_FILE": str(folder / "LocalSettings.php")},
    }
    install = f"install.php --dbtype sqlite --dbpath {folder} --confpath {folder} --scriptpath=/ "
    install += (
        f"--server http://127.0.0.1:{port} --extensions Cite --pass only-for-a-test Test Admin"
    )
    for script, *arguments in (
        install.split(),
        ["importTextFiles.php", *folder.glob("*.txt")],
        ["rebuildtextindex.php"],
    ):
        subprocess.run(["php", MEDIAWIKI / "maintenance" / script, *arguments], check=True, **place)
    with subprocess.Popen(["php", "-S", f"127.0.0.1:{port}", "-t", MEDIAWIKI], **place) as server:
        try:
            wait_for(server, port)
            yield f"http://127.0.0.1:{port}/api.php"
        finally:
            server.kill()


@pytest.fixture
def read(address, monkeypatch):
    """{title: units} for a question, which must cost four requests at most."""
    monkeypatch.setenv("ITIVIZ_WIKIPEDIA_URL", address)
    monkeypatch.setattr(api, "TIMEOUT_SECONDS", 120)

    def articles(question):
        api._sent.clear()
        found = Wikipedia().articles(question)
        assert 0 < len(api._sent[address]) <= 4
        return {a.title: [e.with_heading for p in passages(a) for e in p.excerpts] for a in found}

    return articles


def test_a_superscript_survives_and_a_footnote_does_not(read):
    assert read("How fast is light?")["Light"] == ["Light: Light travels at 3×10⁸ metres a second."]


def test_an_infobox_and_a_table_survive_behind_a_redirect(read):
    units = read("Why did the Old Oxlip Crossing open in 1970?")["Oxlip Bridge"]
    assert {"Oxlip Bridge: Opened: 1994", "Oxlip Bridge, Tolls: Car, Night: £1"} <= set(units)


def test_only_back_matter_is_cut(read):
    assert read("Why is vitamin A a mineral?")["Vitamin A"] == [
        "Vitamin A: Vitamin A helps the eyes.",
        "Vitamin A, Sources: Liver is rich in it.",
        "Vitamin A, Excess: Too much is harmful.",
    ]


def test_a_false_word_does_not_hide_the_right_page(read):
    assert [*read("Why do dolphins have gills?")] == ["Dolphin", "Aquarium guide"]


def test_text_is_searched_and_not_only_titles(read):
    assert [*read("When is feeding over?")] == ["Aquarium guide"]


def test_nothing_found_is_no_error(read):
    assert read("Zzyzx?") == {}
