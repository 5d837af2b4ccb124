"""Uses the page in headless Chromium, which must log no error and make no request.

Usage: check_dashboard.py BINARY
"""

import shutil
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright
from scratch_home import Home, demo_home

MARKUP = "</script><img src=x>"


def write_page(home: Home, name: str, *args: str) -> str:
    return Path(home.run("dashboard", "--output", name, *args)["path"]).as_uri()


def log_markup_as_a_name(home: Home) -> None:
    block = {"type": "tool_use", "id": "toolu_markup", "name": f"mcp__{MARKUP}__{MARKUP}", "input": {}}
    message = {"id": "msg_markup", "model": MARKUP, "content": [block], "usage": {"input_tokens": 1}}
    home.log("markup", [{"type": "assistant", "timestamp": "2026-09-30T10:00:00Z", "message": message}])


def column(page: Page, field: str) -> list[str]:
    cells = page.locator(f".server [data-field={field}]").all()
    return [cell.get_attribute("data-value") or "" for cell in cells]


def check_sorting(page: Page) -> None:
    header = page.locator("#servers thead")
    before = [int(calls) for calls in column(page, "calls")]
    assert before != sorted(before, reverse=True)
    for descends in (True, False):
        header.get_by_role("button", name="Calls").click()
        assert [int(calls) for calls in column(page, "calls")] == sorted(before, reverse=descends)
    for _ in range(2):
        header.get_by_role("button", name="p95").click()
        assert column(page, "p95_ms")[-1] == "", "what is unknown comes last"


def check_opening_and_filtering(page: Page) -> None:
    servers, tools = page.locator(".server:visible .name"), page.locator(".tool:visible .name")
    count = servers.count()
    expect(tools).to_have_count(0)
    page.locator("[data-server=github] button").press("Enter")
    expect(tools).to_have_count(2)

    page.keyboard.press("/")
    page.keyboard.type("SNAPSHOT")
    expect(servers).to_have_text(["playwright"])
    expect(tools).to_have_text(["browser_snapshot"])
    page.keyboard.type("s of nothing")
    expect(page.locator("#no-match")).to_be_visible()
    page.fill("#filter", "<img")
    expect(servers).to_have_text([MARKUP])
    page.fill("#filter", "")
    expect(servers).to_have_count(count)


def check_chart(page: Page) -> None:
    page.get_by_role("radio", name="Calls").check()
    drawn = page.evaluate("Chart.getChart(document.querySelector('#trend canvas')).data.datasets.flatMap(set => set.data)")
    assert sum(drawn) == sum(int(calls) for calls in column(page, "calls"))
    expect(page.locator(".legend")).to_contain_text(MARKUP)
    page.locator("#trend canvas").press("ArrowLeft")
    expect(page.locator("#reading")).to_contain_text("Oct 1: ")


def check_themes_and_phone_width(page: Page) -> None:
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.click("#theme")
    assert page.evaluate(background) == light
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")


def main() -> None:
    chromium = shutil.which("chromium")
    assert chromium, "install chromium"
    with demo_home() as home, sync_playwright() as playwright:
        log_markup_as_a_name(home)
        pages = [
            write_page(home, "empty.html", "--until", "2020-01-01"),
            write_page(home, "idle.html", "--server", "sentry"),
            write_page(home, "full.html"),
        ]
        browser = playwright.chromium.launch(executable_path=chromium, env=dict(home.env))
        page = browser.new_page(offline=True)
        errors: list[str] = []
        requests: list[str] = []
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        for url in pages:
            page.goto(url)
        for check in (check_sorting, check_opening_and_filtering, check_chart, check_themes_and_phone_width):
            check(page)
        expect(page.locator("img")).to_have_count(0)
        assert not errors, errors
        assert requests == pages, requests
        print(f"Chromium {browser.version}: sorted, filtered and opened, with no error and no request")


if __name__ == "__main__":
    main()
