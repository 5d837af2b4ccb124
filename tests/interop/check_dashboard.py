"""Uses the page in headless Chromium and Firefox, which must log no error and make no request.

Usage: check_dashboard.py BINARY
"""

import copy
import shutil
import tempfile
from pathlib import Path

import dashboard_homes as homes
from dashboard_checks import CHECKS, DESKTOP
from playwright.sync_api import Browser, Page, Playwright, sync_playwright
from scratch_home import Home, demo_home

Pages = dict[str, tuple[str, Home]]


def write_pages(demo: Home, scratch: Path) -> Pages:
    long, laptop, unpriced, clocks, empty = (
        homes.new_home(demo.binary, scratch / f"{name}-home") for name in ("long", "laptop", "unpriced", "clocks", "empty")
    )
    homes.long_history(long)
    homes.add_machine(long, laptop, "laptop", days_ago=40)
    homes.without_prices(unpriced)
    homes.with_wrong_clocks(clocks)
    pages: Pages = {}

    def write(name: str, home: Home, *args: str) -> None:
        written = home.run("dashboard", "--output", str(scratch / f"{len(pages)}.html"), *args)
        pages[name] = Path(written["path"]).as_uri(), home

    write("demo", demo)
    later = copy.copy(demo)
    later.env = {**demo.env, "MCP_USAGE_NOW": "2028-01-01T00:00:00Z"}
    write("demo, a year later", later, "--period", "all")
    write("empty window", demo, "--until", "2020-01-01")
    write("long", long, "--period", "all")
    write("anonymous", long, "--period", "all", "--anonymize")
    write("unpriced", unpriced)
    write("wrong clocks", clocks, "--period", "all")
    write("empty", empty)
    return pages


def launch(playwright: Playwright, program: str, home: Home) -> Browser:
    path = shutil.which(program)
    assert path, f"install {program}"
    if program == "chromium":
        return playwright.chromium.launch(executable_path=path, env=dict(home.env))
    # This channel drives a stock Firefox, over WebDriver BiDi.
    return playwright.firefox.launch(channel="moz-firefox", executable_path=path, env=dict(home.env))


def check_all(page: Page, pages: Pages) -> None:
    errors: list[str] = []
    requests: set[str] = set()
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: requests.add(request.url))
    for check in CHECKS:
        url, home = pages[check.page_name]
        page.set_viewport_size(DESKTOP)
        page.goto("about:blank")
        page.goto(url)
        check.run(page, home)
        assert not errors, (check.run.__name__, errors)
    assert requests <= {url for url, _ in pages.values()}, requests


def check_system_theme(page: Page, url: str) -> None:
    page.goto(url)
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light


def main() -> None:
    with demo_home() as demo, tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        pages = write_pages(demo, Path(scratch).resolve())
        for program in ("chromium", "firefox-esr"):
            with launch(playwright, program, demo) as browser:
                page = browser.new_page(offline=True)
                check_all(page, pages)
                # Firefox cannot be told of another theme while it runs.
                if program == "chromium":
                    check_system_theme(page, pages["demo"][0])
                print(f"{program} {browser.version}: {len(CHECKS)} checks, with no error and no request")


if __name__ == "__main__":
    main()
