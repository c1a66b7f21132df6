"""The wheel, in an environment that borrows the dependencies and cannot see the checkout."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.servers import environment, serving

pytestmark = pytest.mark.browser


@pytest.fixture
def installed(tmp_path, pytestconfig):
    def pip(*arguments):
        subprocess.run([sys.executable, "-m", "pip", "-q", *arguments], check=True)

    pip("wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, pytestconfig.rootpath)
    venv.create(home := tmp_path / "env")
    pip("--python", home, "install", "--no-deps", *tmp_path.glob("*.whl"))
    packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin" / "itiviz"


def test_the_wheel_builds_a_study_and_serves_it(installed, browser, tiny_folder, tmp_path):
    command = [installed, "build", "--model", tiny_folder, "--limit", "20", "--json"]
    built = subprocess.check_output(command, cwd=tmp_path, env=environment(tmp_path))
    best = json.loads(built)["best"]["head"]
    with serving([installed], tmp_path, "--demo") as url, browser.new_page() as page:
        page.goto(f"{url}/?model=/etc&data=/etc/passwd")
        expect(page.get_by_text("This is a demo")).to_be_visible()
        page.get_by_role("link", name="See its heads").click()
        expect(page.get_by_text(f"Inside {best}")).to_be_visible()
        assert "model=" not in page.url
        assert page.get_by_test_id("stSidebarNav").count() == 0  # So its configuration came too.
