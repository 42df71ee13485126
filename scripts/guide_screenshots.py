"""Regenerate the how-to pages' pictures in docs/images, from the pages that their steps export."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from scripts.chromium import launch
from scripts.guides import DOCS, exporting_guide, follow
from scripts.lab import Debugger

# Each exported page, and what it shows last.
PICTURES = {
    "nan": "canvas",
    "compare": "canvas",
    "race": ".gw-side > *",
    "steps": ".gw-story",
    "verdict": ".gw-story",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in PICTURES:
            follow(exporting_guide(name), Path(folder))
        with sync_playwright() as playwright, launch(playwright) as browser:
            page = browser.new_page(viewport={"width": 1000, "height": 1000})
            for name, part in PICTURES.items():
                page.goto(Path(folder, f"{name}.html").as_uri())
                page.locator(part).first.wait_for()
                if name == "steps":
                    debugger = Debugger(page.locator(".gw-debugger"))
                    debugger.keys("End")
                    debugger.element("tile", 0).click()
                widget = page.locator(".gw-panel, .gw-report, .gw-debugger").first
                widget.screenshot(path=DOCS / f"images/{name}.png")


if __name__ == "__main__":
    main()
