"""What a reader must be able to see and do. Each check opens one of the pages that check_dashboard.py has made."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from dashboard_homes import LONG_SERVER, LONG_TOOL, MARKUP, PEAK_DAYS_AGO, SMALL_SERVERS, day
from playwright.sync_api import Locator, Page, ViewportSize, expect
from scratch_home import Home

DESKTOP: ViewportSize = {"width": 1280, "height": 720}
PHONE: ViewportSize = {"width": 390, "height": 844}
CHART = "Chart.getChart(document.querySelector('#trend canvas'))"


@dataclass
class Check:
    page_name: str
    run: Callable[[Page, Home], None]


CHECKS: list[Check] = []


def on(*page_names: str) -> Callable[[Callable[[Page, Home], None]], None]:
    return lambda run: CHECKS.extend(Check(name, run) for name in page_names)


def server(page: Page, name: str) -> Locator:
    return page.locator(f'[data-server="{name}"]')


def column(page: Page, field: str) -> list[str]:
    values: list[str] = page.locator(f".server [data-field={field}]").evaluate_all("cells => cells.map(cell => cell.dataset.value)")
    return values


def switch_to(page: Page, name: str) -> None:
    page.get_by_role("radio", name=name, exact=True).check()


def bars(page: Page) -> list[float]:
    series: list[list[float]] = page.evaluate(f"{CHART}.data.datasets.map(set => set.data)")
    return [sum(parts) for parts in zip(*series)]


@on("long")
def the_costliest_day_can_be_read(page: Page, home: Home) -> None:
    days = home.run("trends", "--period", "all")["periods"]
    cost, date = max((sum(use["cost_usd"] or 0 for use in one["servers"].values()), one["date"]) for one in days)
    expect(page.locator("#trend h2")).to_contain_text("per week")
    page.get_by_role("button", name="Costliest day").click()
    expect(page.locator("#trend h2")).to_contain_text("per day")
    expect(page.locator("#date")).to_have_value(date)
    expect(page.locator("#reading .figure")).to_have_text(f"${cost:.2f}")
    assert abs(max(bars(page)) - cost) < 1e-9
    assert page.evaluate(f"{CHART}.getDatasetMeta(0).data[0].width") >= 5


@on("long")
def any_day_can_be_reached(page: Page, _: Home) -> None:
    page.fill("#date", day(PEAK_DAYS_AGO))
    assert sorted(page.locator("#reading .name").all_inner_texts()) == SMALL_SERVERS, "those without a colour are named too"
    page.locator("#trend canvas").press("ArrowRight")
    expect(page.locator("#date")).to_have_value(day(200))
    switch_to(page, "Month")
    expect(page.locator("#reading h3")).to_have_text("March 2026")
    switch_to(page, "Day")
    expect(page.locator("#reading .name")).to_have_text(["bulky"])
    for _turn in range(2):
        page.click("#earlier")
    expect(page.locator("#date")).to_have_value(day(479))
    expect(page.locator("#earlier")).to_have_attribute("aria-disabled", "true")


@on("demo, a year later")
def a_short_history_is_shown_by_day(page: Page, _: Home) -> None:
    expect(page.locator("#trend h2")).to_contain_text("per day")
    assert len(bars(page)) == 26
    page.locator("#trend canvas").click(position=page.evaluate(f"({{x: {CHART}.scales.x.getPixelForValue(2), y: 50}})"))
    expect(page.locator("#reading h3")).to_have_text("Tue, Sep 8, 2026")


@on("demo")
def weeks_and_months_add_up_as_in_trends(page: Page, home: Home) -> None:
    switch_to(page, "Calls")
    for step in ("Day", "Week", "Month"):
        switch_to(page, step)
        periods = home.run("trends", "--by", step.lower())["periods"]
        assert bars(page) == [sum(use["calls"] for use in one["servers"].values()) for one in periods]
    page.locator(".legend button", has_text="playwright").press("Enter")
    assert sum(bars(page)) == sum(map(int, column(page, "calls")[1:]))


@on("long")
def the_costliest_server_and_what_to_do_lead(page: Page, home: Home) -> None:
    shares = [float(share) for share in column(page, "context_share")]
    assert shares[0] < max(shares)
    expect(page.locator(".server .name").first).to_have_text("costly")
    expect(page.locator(".legend button").first).to_have_text("costly")
    advice = home.run("optimize", "--period", "all")["advice"][0]
    expect(page.locator("#costliest .headline")).to_contain_text("costly")
    expect(page.locator("#first-change .headline")).to_contain_text(advice["title"])
    expect(page.locator("#first-change")).to_be_in_viewport(ratio=1)


@on("demo")
def both_are_on_the_first_screen_of_a_phone(page: Page, _: Home) -> None:
    page.set_viewport_size(PHONE)
    for lead in ("#costliest", "#first-change"):
        expect(page.locator(lead)).to_be_in_viewport(ratio=1)


@on("demo")
def startup_ends_in_what_to_do(page: Page, home: Home) -> None:
    commands = [one["apply_command"] for one in home.run("startup")["recommendations"]]
    assert commands
    expect(page.locator("#startup .command code")).to_have_text(commands)


@on("long")
def an_unknown_saving_reads_as_unknown(page: Page, _: Home) -> None:
    read, search = (page.locator(".finding", has_text=rule) for rule in ("shell read", "shell search"))
    expect(read.locator(".saving")).to_have_text("saving unknown")
    expect(search.locator(".saving")).to_have_text("nothing to save")
    search.locator("summary").press("Enter")
    expect(search.locator(".example")).to_have_text(re.compile(rf"Bash: 1 time · .* in session id-shell on {day(100)}"))
    assert all("$" in text for text in page.locator(".good").all_text_contents())


@on("long", "anonymous")
def a_server_that_cannot_connect_is_shown_so(page: Page, _: Home) -> None:
    for name, trouble in (("jira", "failed in 62 sessions"), ("claude.ai Drive", "signed out in 62 sessions")):
        row = server(page, name).locator(".server")
        expect(row).to_be_visible()
        expect(row.locator(".verdict > *")).to_have_text(["fix", trouble])
        expect(row).not_to_contain_text("never called")
    commands = page.locator(".command code").all_text_contents()
    assert "mcp-usage apply unusedMcpServer:idle --period all" in commands
    assert all(command.startswith(("mcp-usage apply ", "mcp-usage rollback ")) for command in commands)
    assert "mcp remove" not in page.content()


@on("long")
def partial_costs_are_marked(page: Page, _: Home) -> None:
    for figure in (".card .figure >> nth=0", ".card .figure >> nth=1", "#costliest .headline b", "#causes .amount >> nth=0", "#projects .amount >> nth=0"):
        expect(page.locator(figure)).to_contain_text("≥$")
    expect(server(page, "bulky").locator(".server .cost")).not_to_contain_text("≥")
    expect(page.locator(".warning", has_text="Unpriced")).to_be_visible()
    switch_to(page, "Whole bill")
    page.fill("#date", day(1))
    expect(page.locator("#reading .figure")).to_contain_text("≥$")
    bar = page.evaluate(f"({{x: {CHART}.scales.x.getPixelForValue({len(bars(page)) - 2}), y: 100}})")
    page.locator("#trend canvas").hover(position=bar)
    page.wait_for_function(f"() => {CHART}.tooltip.title?.[0]?.includes('≥$')")
    page.locator("#trend canvas").press("ArrowLeft")
    expect(page.locator("#reading .figure")).to_have_text(re.compile(r"^\$"))


@on("unpriced")
def without_prices_tokens_are_drawn(page: Page, _: Home) -> None:
    expect(page.locator("#metric label")).to_have_text(["Tokens", "Calls", "API tokens"])
    assert sum(bars(page)) == int(column(page, "tokens")[0]) > 0
    assert "$" not in page.locator("main").inner_text()


@on("unpriced")
def with_too_little_evidence_a_broken_server_leads(page: Page, _: Home) -> None:
    expect(page.locator("#first-change")).to_contain_text("Fix server claude.ai Drive")
    for panel in ("#advice", "#startup"):
        expect(page.locator(panel)).to_contain_text("Too little evidence to call anything unused: 3 of 20 startups")


@on("long")
def advice_knows_what_is_off(page: Page, _: Home) -> None:
    titles = " ".join(page.locator("#advice h4").all_text_contents())
    assert re.findall(r"server search in \S*/(\w+)", titles) == ["site"], titles
    assert "retired" not in titles
    expect(server(page, "search").locator(".server")).to_contain_text("off in 1 project")
    expect(server(page, "retired").locator(".server")).to_contain_text("already off")
    expect(server(page, "retired").locator(".command")).to_have_count(0)


@on("long")
def an_apply_that_made_things_worse_comes_first(page: Page, _: Home) -> None:
    expect(page.locator(".worse")).to_be_in_viewport(ratio=1)
    expect(page.locator(".worse code")).to_have_text("mcp-usage rollback 1")
    expect(page.locator("#applied summary")).to_have_text([re.compile(r"Apply 1.*worse.*measured \d+ more"), re.compile("Apply 2.*no session has")])


@on("long")
def machines_are_listed_with_their_last_data(page: Page, _: Home) -> None:
    expect(page.locator("#machines li")).to_have_text([re.compile("last data today"), re.compile(rf"laptop\s+1 session · last data {day(40)}")])


@on("long")
def sorting_covers_every_server(page: Page, _: Home) -> None:
    header, names = page.locator("#servers thead"), page.locator(".server:visible .name")
    calls = sorted(map(int, column(page, "calls")))
    for descends in (True, False):
        header.get_by_role("button", name="Calls").click()
        assert [int(count) for count in column(page, "calls")] == sorted(calls, reverse=descends)
    expect(server(page, "idle")).to_be_visible()
    expect(server(page, "costly")).to_be_hidden()
    for _turn in range(2):
        header.get_by_role("button", name="p95").click()
        assert column(page, "p95_ms")[-1] == "", "what is unknown comes last"
    header.get_by_role("button", name="Verdict").press("Enter")
    assert column(page, "verdict")[:3] == ["fix", "fix", "drop"]
    page.click("#servers .more")
    expect(names).to_have_count(len(calls))


@on("long")
def the_filter_covers_every_server_and_tool(page: Page, _: Home) -> None:
    servers, tools = page.locator(".server:visible .name"), page.locator(".tool:visible .name")
    count = servers.count()
    expect(tools).to_have_count(0)
    server(page, "costly").locator(".server button").press("Enter")
    expect(tools).to_have_text(["ask"])
    page.keyboard.press("/")
    page.keyboard.type("DUMP")
    expect(servers).to_have_text(["bulky"])
    expect(tools).to_have_text(["dump"])
    page.keyboard.type("s of nothing")
    expect(page.locator("#no-match")).to_be_visible()
    for text, name in (("retir", "retired"), ("drive", "claude.ai Drive"), ("<img", MARKUP)):
        page.fill("#filter", text)
        expect(servers).to_have_text([name])
        expect(page.locator("#no-match")).to_be_hidden()
    expect(page.locator("img")).to_have_count(0)
    page.fill("#filter", "")
    expect(servers).to_have_count(count)


@on("long")
def names_are_whole_on_a_phone(page: Page, _: Home) -> None:
    page.set_viewport_size(PHONE)
    page.evaluate("document.querySelectorAll('.more, .server, summary').forEach(control => control.click())")
    for name in (LONG_SERVER, LONG_TOOL):
        expect(page.locator("#servers .name", has_text=name)).to_be_visible()
    cut = """() => [...document.querySelectorAll('.name, h4')].filter(name => {
        const text = document.createRange();
        text.selectNodeContents(name);
        return text.getBoundingClientRect().right > Math.min(name.getBoundingClientRect().right + 1, innerWidth);
    }).map(name => name.textContent)"""
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(cut) == []


@on("empty")
def an_empty_home_says_what_is_read(page: Page, _: Home) -> None:
    expect(page.locator("#nothing")).to_contain_text(re.compile("Claude Code.*Codex"))
    text = page.locator("main").inner_text()
    assert "`" not in text and "--period" not in text, text


@on("empty window")
def an_empty_window_suggests_a_longer_one(page: Page, _: Home) -> None:
    expect(page.locator("#nothing")).to_contain_text("--period all")


@on("wrong clocks")
def wrong_clocks_leave_the_chart_readable(page: Page, _: Home) -> None:
    page.fill("#date", day(1))
    expect(page.locator("#reading .name")).to_have_text(["docs"])
    assert len(bars(page)) < 120


@on("anonymous")
def an_anonymous_page_works_without_names(page: Page, home: Home) -> None:
    assert sum(bars(page)) > 0
    expect(page.locator("#advice")).to_contain_text("Switch off server search in Project 2")
    for name in (home.home.name, "laptop", "local.gguf", "gone.rs", "id-shell"):
        assert name not in page.content(), name


@on("demo")
def the_theme_can_be_switched(page: Page, _: Home) -> None:
    colours = f"[getComputedStyle(document.body).backgroundColor, {CHART}.data.datasets[0].backgroundColor]"
    light = page.evaluate(colours)
    page.locator("#theme").press("Enter")
    assert all(one != other for one, other in zip(light, page.evaluate(colours)))
    page.click("#theme")
    assert page.evaluate(colours) == light
