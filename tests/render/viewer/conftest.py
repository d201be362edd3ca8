"""A browser, and pages of real collections. Each is made once."""

import shutil
import sys
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.command import Pex
from tests.render.viewer.viewer import Viewer

PROGRAMS = Path(__file__).with_name("programs")
DEFINITIONS = {
    "tree": {"type": "*STATS", "dtaorg": "*HIER"},
    "heap": {"type": "*STATS", "dtaorg": "*HIER", "heap": True},
    "flat": {"type": "*STATS"},
    "job": {"type": "*PROFILE", "prftype": "*JOB", "mincpu": 0},
    "program": {"type": "*PROFILE", "mincpu": 0},
    "trace": {"type": "*TRACE", "trctype": ["*CALLRTN", "*DSKIO2", "*FILEOPEN"], "syncevt": "*ALL"},
    "events": {"type": "*TRACE", "trctype": ["*DSKIO2", "*PRFDTA"]},
}


@pytest.fixture(scope="package")
def tab():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs Chromium")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield Viewer(browser)
        browser.close()


@pytest.fixture(scope="session")
def collected(tmp_path_factory):
    """Collects from a program, by one of DEFINITIONS, and writes the page beside the collection."""

    @cache
    def collect(kind, program="shop.py"):
        pex = Pex(tmp_path_factory.mktemp(kind))
        outcome = pex.collect(sys.executable, PROGRAMS / program, definition=pex.define(**DEFINITIONS[kind]))
        pex.in_process("view", outcome.collection, "--no-open", "--output", outcome.collection.with_suffix(".html"))
        return outcome

    return collect


@pytest.fixture
def opened(tab):
    """Opens a page. The test fails if it logs anything or asks for any other file."""
    tab.troubles.clear()
    yield tab.open
    assert tab.troubles == []
