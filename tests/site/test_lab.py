"""Open a chapter in JupyterLab and run it, as a student would."""

import json
import os
import re
import subprocess
import sys
import time

from helpers.book.init import init


def test_a_chapter_reads_and_runs_in_jupyterlab(browser, tmp_path):
    init(tmp_path)
    own = {f"JUPYTER{name}_DIR": str(tmp_path / ".lab") for name in ("_RUNTIME", "_CONFIG")}
    own |= {f"JUPYTERLAB_{name}_DIR": str(tmp_path / ".lab") for name in ("SETTINGS", "WORKSPACES")}
    command = [sys.executable, "-c", "import helpers.cli; helpers.cli.main()", "lab"]
    command += ["--no-browser", "--ip=127.0.0.1", "--expose-app-in-browser"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | own) as server:
        try:
            while not list(tmp_path.glob(".lab/jpserver-*.html")):
                assert server.poll() is None
                time.sleep(0.2)
            time.sleep(1)  # the server writes its address before it listens
            about = json.loads(next(tmp_path.glob(".lab/jpserver-*.json")).read_text())
            # Tall enough for JupyterLab to draw every cell.
            page = browser.new_page(viewport={"width": 1366, "height": 18000})
            page.set_default_timeout(120_000)
            page.goto(f"{about['url']}lab/tree/notebooks/01-cells.ipynb?token={about['token']}")
            page.get_by_text("| Idle").wait_for()
            page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
            page.locator(".jp-OutputArea").get_by_text("The check passed.").wait_for()
            text = page.locator(".jp-Notebook").inner_text()
            assert not re.search(r"\{(glue|study|term|cite|exercise)|Traceback|Warning", text)
            assert "(Matek et al., 2021)" in text
            assert text.count("Figure. ") == page.locator(".jp-RenderedImage img").count() > 3
            page.locator("cell-widget").get_by_role("button", name="Monocyte").click()
            page.get_by_text("Out of 1: you").wait_for()
            assert "def deal" in text and "pd.crosstab(groups, labels)" not in text
            page.locator(".jp-Notebook").get_by_role("link", name="chromatin").first.click()
            page.locator(".jp-MarkdownViewer").get_by_role("heading", name="chromatin").wait_for()
        finally:
            server.terminate()
