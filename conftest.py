"""Tests never download: those that need the Amazon reviews or a browser are skipped without."""

import os
import shutil
from functools import cache, partial

import pytest

from pbnotes.datasets import fetch_amazon
from pbnotes.datasets._files import CHECKSUMS, data_folder

BROWSERS = ("google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome")
NO_DATA = "needs the Amazon reviews: run `make data`, or set PBNOTES_DATA"


def pytest_addoption(parser):
    parser.addoption(
        "--require-data", action="store_true", help="fail, not skip, without the Amazon reviews"
    )
    parser.addoption(
        "--require-browser", action="store_true", help="fail, not skip, without Chromium or Chrome"
    )


def pytest_configure():
    # Given a folder, fetch_amazon only reads. The notebooks' kernels inherit this.
    os.environ["PBNOTES_DATA"] = str(data_folder().resolve())


@cache
def _notebook_needs_reviews(path):
    return path.suffix == ".ipynb" and "fetch_amazon(" in path.read_text(encoding="utf-8")


def pytest_collection_modifyitems(config, items):
    if all((data_folder() / name).exists() for name in CHECKSUMS):
        return
    for item in items:
        if "amazon" in getattr(item, "fixturenames", ()) or _notebook_needs_reviews(item.path):
            if config.getoption("--require-data"):
                raise pytest.UsageError(f"{item.nodeid} {NO_DATA}")
            item.add_marker(pytest.mark.skip(reason=NO_DATA))


@pytest.fixture(scope="session")
def amazon():
    return cache(partial(fetch_amazon, download_if_missing=False))


@pytest.fixture(scope="module")
def browser(request):
    from playwright.sync_api import sync_playwright  # Only here: other tests run without it.

    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        give_up = pytest.fail if request.config.getoption("--require-browser") else pytest.skip
        give_up(f"needs Chromium or Chrome on PATH, as one of: {', '.join(BROWSERS)}")
    with sync_playwright() as playwright:
        # No name resolves, so neither a page nor the browser itself can leave this machine.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[offline, "--no-proxy-server"])
