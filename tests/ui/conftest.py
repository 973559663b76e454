import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import evodedup


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def tabs(browser):
    """Opens tabs of one browser. None may meet a script error, a dialog, or anything that the policy blocks."""
    context, troubles = browser.new_context(), []
    context.set_default_timeout(120_000)
    context.on("weberror", lambda error: troubles.append(error.error))
    context.on("dialog", lambda dialog: troubles.append(dialog.message) or dialog.dismiss())
    context.on("console", lambda line: "Security Policy" in line.text and troubles.append(line.text))

    def open_tab(address):
        tab = context.new_page()
        tab.goto(address)
        return tab

    yield open_tab
    context.close()
    assert troubles == []


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts `evodedup ui` in a new working directory, and gives its process and the address that it printed."""
    monkeypatch.chdir(tmp_path)
    environment = os.environ | {"PYTHONPATH": str(Path(evodedup.__file__).parents[1])}
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "evodedup", "ui", "--no-browser", *arguments]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment))
            stack.callback(server.kill)
            return server, server.stdout.readline().strip()

        yield start
