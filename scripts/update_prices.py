"""Writes src/cost/prices/table.txt from genai-prices and overlay.toml. See docs/prices.md."""

import argparse
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

from genai_prices import types as source
from genai_prices.data import providers

FOLDER = Path(__file__).resolve().parent.parent / "src/cost/prices"
# The ids to take from each provider. The first provider to name a model prices it.
PROVIDERS = {
    "anthropic": r"claude-(?!2|v1)",
    "openai": r"gpt-(?!3|oss)|o\d|codex-",
    "google": r"gemini-",
    "x-ai": r"grok-",
    "deepseek": r"deepseek-",
    "moonshotai": r"kimi-",
    "zai": r"glm-",
    "minimax": r"minimax-",
    "mistral": r"codestral|devstral|magistral|mistral-(large|medium|small|\d-)",
    "meta": r"muse-",
    # The source has no list from Microsoft or Alibaba.
    "github-copilot": r"mai-",
    "openrouter": r"qwen/qwen[\d.]+-(coder|plus|max|flash)",
}
NOT_FOR_CODING = re.compile(r"audio|realtime|transcribe|tts|live|embed|ocr|robotics|omni|\.ft-|:")
TIERS = ("standard", "fast", "priority", "flex")
ALWAYS = date.min
ONE = Decimal(1)

Rates = tuple[Decimal, ...]


class When(NamedTuple):
    """The requests that a row prices, in the order in which rows are written."""

    tier: str
    start: date = ALWAYS
    hours: str = "-"
    min_prompt: int = 0


@dataclass
class Model:
    id: str
    rows: dict[When, Rates] = field(default_factory=dict)
    aliases: list[str] = field(default_factory=list)
    web_search: Decimal = Decimal(0)
    regional_factor: Decimal = ONE


def key(name: str) -> str:
    """Must agree with `key` in spelling.rs."""
    return name.lower().rsplit("/", 1)[-1].replace(".", "-")


def stem(name: str) -> str:
    """The key without the suffixes that spelling.rs also drops."""
    return re.sub(r"(-\d{8}|-\d{4}-\d\d-\d\d)?(-v\d(:\d)?)?(-latest)?$", "", key(name), count=1)


def literal_names(match: source.MatchLogic) -> Iterator[str]:
    """The ids that a rule spells out. Prefixes count as whole ids, and patterns not at all."""
    if isinstance(match, source.ClauseOr):
        for clause in match.or_:
            yield from literal_names(clause)
    elif isinstance(match, source.ClauseEquals):
        yield match.equals
    elif isinstance(match, source.ClauseStartsWith) and match.starts_with[-1].isalnum():
        yield match.starts_with


def bands(price: source.ModelPrice) -> dict[int, Rates]:
    """The rates from each prompt length on. Cache tokens without a price cost as input does."""
    units = vars(price)
    if units.get("input_mtok") is None or units.get("output_mtok") is None:
        return {}

    def rate(prompt: int, *names: str) -> Decimal:
        value = next(units[f"{name}_mtok"] for name in names if units.get(f"{name}_mtok") is not None)
        if not isinstance(value, source.TieredPrices):
            return Decimal(value)
        return [value.base, *(tier.price for tier in value.tiers if prompt > tier.start)][-1]

    tiered = (value for value in units.values() if isinstance(value, source.TieredPrices))
    return {
        prompt: (
            rate(prompt, "input"),
            rate(prompt, "output"),
            rate(prompt, "cache_read", "input"),
            rate(prompt, "cache_write", "input"),
            rate(prompt, "cache_write_1h", "cache_write", "input"),
        )
        for prompt in {0, *(tier.start + 1 for value in tiered for tier in value.tiers)}
    }


def start_of(constraint: object) -> date:
    return constraint.start_date if isinstance(constraint, source.StartDateConstraint) else ALWAYS


def periods(info: source.ModelInfo) -> list[source.ConditionalPrice]:
    return info.prices if isinstance(info.prices, list) else [source.ConditionalPrice(prices=info.prices)]


def standard_rows(info: source.ModelInfo) -> Iterator[tuple[When, Rates]]:
    start = ALWAYS
    for period in periods(info):
        hours = "-"
        # The source cannot date a daily window, so it is taken as part of the period before it.
        if isinstance(period.constraint, source.TimeOfDateConstraint):
            ends = (period.constraint.start_time, period.constraint.end_time)
            if any(end.utcoffset() for end in ends) or ends[0] >= ends[1]:
                sys.exit(f"{info.id}: a daily window must lie within one UTC day")
            hours = "..".join(str(end.hour * 60 + end.minute) for end in ends)
        else:
            start = start_of(period.constraint)
        for prompt, rates in bands(period.prices).items():
            yield When("standard", start, hours, prompt), rates


def tier_rows(info: source.ModelInfo, tier: str) -> Iterator[tuple[When, Rates]]:
    names = ("priority", "fast") if tier == "priority" else (tier,)
    contexts = ({name_of: name} for name in names for name_of in ("service_tier", "speed"))
    variants = info.price_variants or []
    context = next((each for each in contexts if any(v.when == each for v in variants)), None)
    # Anthropic's `speed` is not its priority tier, which has no list price.
    if context is None or (tier == "priority" and "speed" in context):
        return

    def on(day: date, context: dict[str, str] | None = None) -> dict[int, Rates]:
        return bands(info.get_prices(datetime.combine(day, time(), UTC), context))

    def band(rates: dict[int, Rates], prompt: int) -> Rates:
        return rates[max(start for start in rates if start <= prompt)]

    starts = {start_of(variant.constraint) for variant in variants if variant.when == context}
    first = min(starts)
    for day in starts | {start_of(period.constraint) for period in periods(info)}:
        for prompt, rates in on(max(day, first), context).items():
            if day < first:
                # The source dates a tier from when it was first checked. Before, keep its multiple.
                then, later = band(on(day), prompt), band(on(first), prompt)
                rates = tuple(rate * old / new for rate, old, new in zip(rates, then, later))
            yield When(tier, day, "-", prompt), rates


def read_model(info: source.ModelInfo) -> Model:
    name = info.id.lower().rsplit("/", 1)[-1]
    if name.startswith("claude-"):
        name = stem(name).removesuffix("-0")
    model = Model(name, dict(standard_rows(info)), [info.id, *literal_names(info.match)])
    for tier in TIERS[1:]:
        model.rows.update(tier_rows(info, tier))
    model.web_search = Decimal(vars(periods(info)[-1].prices).get("web_searches_kcount") or 0) / 1000
    return model


def read_models() -> dict[str, Model]:
    listed = {provider.id: provider.models for provider in providers}
    models: dict[str, Model] = {}
    for provider, pattern in PROVIDERS.items():
        for info in listed[provider]:
            if re.match(pattern, info.id.lower()) and not NOT_FOR_CODING.search(info.id.lower()):
                if (model := read_model(info)).rows:
                    models.setdefault(key(model.id), model)

    now = datetime.max.replace(tzinfo=UTC)
    for info in listed["aws"]:
        if found := re.fullmatch(r"(?:regional\.)?(?:anthropic|openai)\.(.+)", info.id):
            if maker := models.get(stem(found[1])):
                regional = bands(info.get_prices(now))[0][0]
                own = (rates[0] for when, rates in maker.rows.items() if when.tier == "standard")
                # A list that lags behind a price change matches an earlier rate.
                if any(regional == rate * Decimal("1.1") for rate in own):
                    maker.regional_factor = Decimal("1.1")
    return models


def add_overlay(models: dict[str, Model], overlay: dict[str, Any]) -> None:
    for entry in overlay["prices"]:
        for name in entry["models"]:
            model = models.setdefault(key(name), Model(name))
            for row in entry["rows"]:
                min_prompt = row["over"] + 1 if "over" in row else 0
                when = When(row.get("tier", "standard"), row.get("from", ALWAYS), "-", min_prompt)
                model.rows[when] = tuple(map(Decimal, row["rates"]))


def add_fast_models(models: dict[str, Model]) -> None:
    """Copilot offers Claude's fast mode as a model of its own."""
    for model in list(models.values()):
        fast = {when: rates for when, rates in model.rows.items() if when.tier == "fast"}
        if fast and model.id.startswith("claude-"):
            rows = fast | {when._replace(tier="standard"): rates for when, rates in fast.items()}
            name = f"{model.id}-fast"
            models[name] = Model(name, rows, [], model.web_search, model.regional_factor)


def number(value: Decimal | int) -> str:
    return f"{round(Decimal(value), 6).normalize():f}"


def table_lines(models: dict[str, Model], overlay: dict[str, Any]) -> Iterator[str]:
    for name, ratio in overlay["tokenizers"].items():
        yield f"tokenizer {name} {ratio}"
    taken = set(models)
    for model_key, model in sorted(models.items()):
        family: dict[str, Any] = {}
        for candidate in overlay["families"]:
            if re.match(candidate["pattern"], model.id):
                family |= candidate
        search = model.web_search or family.get("web_search", 0)
        facts = map(number, (search, family.get("us_factor", 1), model.regional_factor))
        tail = " ".join((family.get("tokenizer", "-"), *facts))
        yield ""
        yield f"model {model_key} {model.id} {tail}"
        own = {model_key}
        for alias in sorted(model.aliases, key=len):
            is_dropped_suffix = stem(alias) in own and not re.search(r"-v\d$", alias)
            if key(alias) in taken or is_dropped_suffix or ":" in alias:
                continue
            own.add(key(alias))
            taken.add(key(alias))
            # Claude's aliases are other spellings. The rest are other models at the same price.
            name = model.id if model.id.startswith("claude-") else alias.lower().rsplit("/", 1)[-1]
            yield f"model {key(alias)} {name} {tail}"
        for when in sorted(model.rows, key=lambda when: (TIERS.index(when.tier), when)):
            start = "-" if when.start == ALWAYS else when.start
            rates = " ".join(map(number, model.rows[when]))
            yield f"  {when.tier} {start} {when.hours} {when.min_prompt} {rates}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if the table would change")
    is_check = parser.parse_args().check

    package = distribution("genai-prices")
    overlay = tomllib.loads((FOLDER / "overlay.toml").read_text("utf-8"), parse_float=Decimal)
    models = read_models()
    add_overlay(models, overlay)
    add_fast_models(models)
    header = [
        f"# Written by scripts/update_prices.py from genai-prices {package.version} and overlay.toml.",
        "# github.com/pydantic/genai-prices is under the MIT licence: see LICENSE.genai-prices.",
        "#",
        "# model KEY ID TOKENIZER USD_PER_SEARCH US_FACTOR REGIONAL_FACTOR",
        "#   TIER FROM UTC_MINUTES MIN_PROMPT INPUT OUTPUT CACHE_READ WRITE_5M WRITE_1H",
        "#",
        "# Rates are USD per million tokens. The last row that fits a request prices it.",
        "# Adjacent model lines share their rows.",
    ]
    body = "\n".join([*header, "", *table_lines(models, overlay), ""])

    table = FOLDER / "table.txt"
    if table.exists() and table.read_text("utf-8").partition("\n")[2] == body:
        print("The table is up to date.")
        return
    if is_check:
        sys.exit("The table is out of date: run scripts/update_prices.py.")
    licence = package.read_text("licenses/LICENSE")
    if licence is None:
        sys.exit("genai-prices has no licence file.")
    (FOLDER / "LICENSE.genai-prices").write_text(licence, "utf-8", newline="\n")
    table.write_text(f"date {datetime.now(UTC).date()}\n{body}", "utf-8", newline="\n")
    print(f"Wrote {len(models)} models.")


if __name__ == "__main__":
    main()
