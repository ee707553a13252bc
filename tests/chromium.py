"""A page in headless Chromium, for the tests that are marked `browser`."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@contextmanager
def page_at(url):
    """On leaving, no script of the page may have failed."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "install Chromium, or set CHROMIUM to the browser's path"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=_FLAGS).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        yield page
        assert not errors
