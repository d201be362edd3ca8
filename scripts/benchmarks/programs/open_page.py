"""Starts Chromium, opens a page, and prints how long it took until that was drawn.

open_page.py CHROMIUM URL [VIEW]
"""

import json
import sys
import time
from importlib import import_module

DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
ITEMS = """() => {
    const view = document.querySelector(".view:not([hidden])");
    const painted = [...view.querySelectorAll("[data-drawn]")].map((each) => Number(each.dataset.drawn));
    return painted.reduce((sum, count) => sum + count, view.querySelectorAll(".body .row, tr, .node").length);
}"""


def main(chromium: str, url: str, view: str = "") -> None:
    with import_module("playwright.sync_api").sync_playwright() as driver:
        start = time.perf_counter()
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(f"{url}#{view}")
        if view:
            page.wait_for_selector(f"body[data-view={view}]")
        page.evaluate(DRAWN)
        seconds = time.perf_counter() - start
        print(json.dumps({"seconds": seconds, "items": page.evaluate(ITEMS) if view else 0}))


if __name__ == "__main__":
    main(*sys.argv[1:])
