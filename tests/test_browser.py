"""Each explorer in a real browser. Skipped without Chromium and the `browser` extra."""

import shutil
import socket
import subprocess
import sys
import time

import nbformat
import pytest

sync_api = pytest.importorskip("playwright.sync_api")
pytest.importorskip("voila")
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

PROGRAM = """
import mixnb, numpy as np
from sklearn.datasets import load_wine
wines = load_wine(as_frame=True).data.iloc[:, [0, 6, 9, 12]].rename(columns={"alcohol": "<b>$x$</b>"})
angles = np.arange(30) / 6
arc = mixnb.Mixture(np.ones(30), 4 * np.c_[np.cos(angles), np.sin(angles)], [0.2 * np.eye(2)] * 30)
explorers = {"rem": mixnb.REMExplorer(wines), "merge": mixnb.MergeExplorer(arc)}
explorers |= {"bounds": mixnb.BoundsExplorer(), "compare": mixnb.explore(wines)}
display(*(explorer.add_class(name) for name, explorer in explorers.items()))
"""


@pytest.fixture
def page(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PROGRAM)])
    notebook.metadata.kernelspec = {
        "name": "python3",
        "display_name": "python3",
        "language": "python",
    }
    nbformat.write(notebook, tmp_path / "explorers.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "voila",
        "explorers.ipynb",
        "--no-browser",
        f"--port={port}",
        "--Voila.ip=127.0.0.1",
    ]
    with (
        subprocess.Popen(command, cwd=tmp_path) as server,
        sync_api.sync_playwright() as playwright,
    ):
        try:
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            page = browser.new_page(viewport={"width": 1050, "height": 2400})
            address = f"http://127.0.0.1:{port}/"
            page.route(lambda url: not url.startswith(address), lambda route: route.abort())
            for _ in range(300):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            page.goto(address, timeout=240_000)
            yield page
        finally:
            server.terminate()


def test_moving_a_control_changes_each_picture(page, tmp_path):
    def changes_picture(name, act):
        picture = page.locator(f".{name} img").last
        picture.wait_for(timeout=120_000)
        before = picture.screenshot()
        act(page.locator(f".{name}"))
        deadline = time.monotonic() + 60
        while picture.screenshot() == before and time.monotonic() < deadline:
            page.wait_for_timeout(200)
        return picture.screenshot() != before

    def nudge(label):
        return lambda box: (
            box.locator(".widget-slider", has_text=label)
            .locator(".noUi-handle")
            .press("ArrowRight")
        )

    assert changes_picture("rem", nudge("exemplars pruned"))
    assert changes_picture("merge", nudge("components"))
    assert changes_picture("bounds", nudge("iteration"))
    assert changes_picture(
        "compare", lambda box: box.get_by_label("strategy").last.select_option("rem-published")
    )
    assert (
        page.locator("[role=alert]").count() == 0
        and page.get_by_role("option", name="<b>$x$</b>").is_visible()
    )
    page.get_by_text("settings").last.click()
    page.screenshot(path=tmp_path / "explorers.png")
