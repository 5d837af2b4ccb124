// @ts-check
// The stacked chart and the sparklines, drawn by Chart.js from the trends in the page.

/** @typedef {{calls: number, tokens: number, cost_usd: number | null}} Use */
/** @typedef {{date: string, cost_usd: number | null, servers: Record<string, Use>}} Period */
/** @typedef {{by: "day" | "week" | "month", periods: Period[]}} Trends */
/** @typedef {keyof Use | "bill"} Metric */
/** @typedef {{label: string, colour: string, data: number[]}} Series */
/** @typedef {import("chart.js").Chart<"bar", number[], string>} BarChart */

/** @type {typeof import("chart.js").Chart} */
const Chart = Reflect.get(globalThis, "Chart");

/** The theme has this many colours for servers. Further ones share a grey. */
const COLOURS = 8;
/** A sparkline has room for this many bars. With more periods, neighbours share one. */
const SPARK_BARS = 32;
const HALF_YEAR_MS = 183 * 24 * 60 * 60 * 1000;

/** @param {string} selector @param {ParentNode} [within] @returns {HTMLElement} */
const one = (selector, within = document) => /** @type {HTMLElement} */ (within.querySelector(selector));

/** @param {ParentNode} within @returns {HTMLCanvasElement} */
const canvasIn = (within) => /** @type {HTMLCanvasElement} */ (one("canvas", within));

/** @param {number[]} values @returns {number} */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** A canvas cannot use a CSS variable. @param {string} name @returns {string} */
function resolve(name) {
  const probe = one("#reading");
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}

/** @param {Metric} metric @param {Intl.NumberFormatOptions} [more] @returns {Intl.NumberFormat} */
const formatOf = (metric, more) =>
  new Intl.NumberFormat("en-US", {
    ...(metric === "tokens" && { notation: "compact", maximumFractionDigits: 1 }),
    ...((metric === "cost_usd" || metric === "bill") && { style: "currency", currency: "USD" }),
    ...more,
  });

/** @param {Metric} metric @param {number} value @returns {string} */
const show = (metric, value) => (value > 0 && value < 0.005 ? "<$0.01" : formatOf(metric).format(value));

/** @param {string} date @param {Intl.DateTimeFormatOptions} options @returns {string} */
const dateIn = (date, options) => new Date(date).toLocaleDateString("en-US", { timeZone: "UTC", ...options });

/** @param {Trends} trends @param {Metric} metric @param {(server: string) => boolean} [picks] @returns {number[]} */
const valuesOf = (trends, metric, picks = () => true) =>
  trends.periods.map((period) =>
    metric === "bill"
      ? (period.cost_usd ?? 0)
      : sum(Object.entries(period.servers).map(([name, use]) => (picks(name) ? (use[metric] ?? 0) : 0))),
  );

/** @param {Trends} trends @param {string[]} servers @param {string[]} labels @param {Metric} metric @returns {Series[]} */
function seriesOf(trends, servers, labels, metric) {
  if (metric === "bill") return [{ label: "Total cost", colour: "series-0", data: valuesOf(trends, metric) }];
  const named = servers.slice(0, COLOURS);
  const series = named.map((name, rank) => ({
    label: labels[rank],
    colour: `series-${rank}`,
    data: valuesOf(trends, metric, (server) => server === name),
  }));
  if (servers.length > COLOURS) {
    const data = valuesOf(trends, metric, (server) => !named.includes(server));
    series.push({ label: `${servers.length - COLOURS} more`, colour: "rest", data });
  }
  return series;
}

/** @param {HTMLCanvasElement} canvas @param {number[]} values @param {string} colour @returns {void} */
function drawSparkline(canvas, values, colour) {
  const size = Math.ceil(values.length / SPARK_BARS);
  const data = Array.from({ length: Math.ceil(values.length / size) }, (_, bar) => sum(values.slice(bar * size, (bar + 1) * size)));
  Chart.getChart(canvas)?.destroy();
  // An idle period is a faint stub, so that the whole window shows.
  const [used, idle] = [colour, "line"].map(resolve);
  const backgroundColor = data.map((value) => (value > 0 ? used : idle));
  new Chart(canvas, {
    type: "bar",
    data: {
      labels: data.map(String),
      datasets: [{ data, backgroundColor, minBarLength: 4, borderRadius: 1.5, maxBarThickness: 12, categoryPercentage: 0.75, barPercentage: 1 }],
    },
    options: { events: [], scales: { x: { display: false }, y: { display: false, min: 0, max: Math.max(...data) || 1 } } },
  });
}

/** @param {Trends} trends @param {Series[]} series @param {Metric} metric @returns {BarChart} */
function drawBars(trends, series, metric) {
  const canvas = canvasIn(one("#trend"));
  const dates = trends.periods.map((period) => period.date);
  const needsYear = Date.parse(dates[dates.length - 1]) - Date.parse(dates[0]) > HALF_YEAR_MS;
  /** @type {Intl.DateTimeFormatOptions} */
  const short = { month: "short", day: trends.by === "month" ? undefined : "numeric", year: needsYear ? "numeric" : undefined };
  const ticks = { color: resolve("muted"), padding: 8 };
  const axis = formatOf(metric, { trailingZeroDisplay: "stripIfInteger" });
  Chart.getChart(canvas)?.destroy();
  return new Chart(canvas, {
    type: "bar",
    data: {
      labels: dates.map((date) => dateIn(date, short)),
      datasets: series.map(({ label, colour, data }) => ({ label, data, backgroundColor: resolve(colour) })),
    },
    options: {
      interaction: { mode: "index", intersect: false },
      datasets: { bar: { borderRadius: 3, maxBarThickness: 44, categoryPercentage: 0.82 } },
      scales: {
        x: { stacked: true, grid: { display: false }, border: { color: resolve("line") }, ticks: { ...ticks, padding: 4, maxRotation: 0, autoSkipPadding: 36 } },
        y: {
          stacked: true,
          grid: { color: resolve("faint-line"), drawTicks: false },
          border: { display: false },
          ticks: { ...ticks, maxTicksLimit: 6, precision: axis.resolvedOptions().currency ? 2 : 0, callback: (value) => axis.format(Number(value)) },
        },
      },
      plugins: {
        tooltip: {
          ...{ backgroundColor: resolve("raised"), borderColor: resolve("line"), borderWidth: 1, cornerRadius: 8, padding: 12 },
          ...{ titleColor: resolve("text"), bodyColor: resolve("text"), footerColor: resolve("muted"), bodySpacing: 5 },
          ...{ boxWidth: 8, boxHeight: 8, boxPadding: 6, multiKeyBackground: "transparent", caretSize: 0, caretPadding: 14 },
          filter: (item) => Number(item.raw) > 0,
          itemSort: (a, b) => Number(b.raw) - Number(a.raw),
          callbacks: {
            title: ([item]) => (item ? `${trends.by === "week" ? "Week of " : ""}${item.label}` : ""),
            label: (item) => `${show(metric, Number(item.raw))}  ${item.dataset.label}`,
            footer: (items) => (items.length > 1 ? `In all ${show(metric, sum(items.map((item) => Number(item.raw))))}` : ""),
          },
        },
      },
    },
  });
}

/** Chart.js's own legend cannot be reached by keyboard. @param {BarChart} chart @param {Series[]} series @returns {void} */
function drawLegend(chart, series) {
  const buttons = series.map(({ label, colour }, index) => {
    const button = Object.assign(document.createElement("button"), { type: "button", ariaPressed: "true" });
    button.style.setProperty("--colour", `var(--${colour})`);
    button.append(
      Object.assign(document.createElement("i"), { className: "dot" }),
      Object.assign(document.createElement("span"), { className: "name", textContent: label }),
    );
    button.addEventListener("click", () => {
      chart.setDatasetVisibility(index, !chart.isDatasetVisible(index));
      button.ariaPressed = String(chart.isDatasetVisible(index));
      chart.update();
    });
    return button;
  });
  one(".legend").replaceChildren(...buttons);
}

/** The arrow keys move the tooltip, and a screen reader says it. @param {BarChart} chart @returns {void} */
function readByKeyboard(chart) {
  const periods = Array.from(chart.data.labels?.keys() ?? []);
  const used = periods.filter((period) => chart.data.datasets.some(({ data }) => data[period] > 0));
  let place = used.length;
  chart.canvas.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || !chart.tooltip || used.length === 0) return;
    event.preventDefault();
    place = Math.max(0, Math.min(used.length - 1, place + step));
    const index = used[place];
    const bars = chart.getSortedVisibleDatasetMetas().map((meta) => ({ datasetIndex: meta.index, index }));
    chart.tooltip.setActiveElements(bars, { x: 0, y: 0 });
    chart.update();
    const lines = chart.tooltip.body?.flatMap((item) => item.lines) ?? [];
    one("#reading").textContent = `${chart.data.labels?.[index]}: ${lines.join(", ") || "nothing"}`;
  };
}

/** @param {HTMLElement} panel @returns {void} */
function start(panel) {
  /** @type {Trends} */
  const trends = JSON.parse(panel.dataset.trends ?? "");
  const rows = Array.from(/** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-server]")));
  const servers = rows.map((row) => row.dataset.server ?? "");
  const labels = rows.map((row) => row.dataset.name ?? "");

  const drawChart = () => {
    const choice = /** @type {HTMLInputElement} */ (one("#metric :checked"));
    const metric = /** @type {Metric} */ (choice.value);
    one("#metric-name").textContent = choice.dataset.name ?? "";
    one("#metric-about").textContent = choice.dataset.about ?? "";
    const series = seriesOf(trends, servers, labels, metric);
    const chart = drawBars(trends, series, metric);
    drawLegend(chart, series);
    readByKeyboard(chart);
  };
  const drawAll = () => {
    drawChart();
    for (const canvas of document.querySelectorAll("canvas")) {
      const metric = /** @type {Metric | undefined} */ (canvas.dataset.series);
      if (metric) drawSparkline(canvas, valuesOf(trends, metric), "accent");
    }
    rows.forEach((row, rank) => {
      const colour = rank < COLOURS ? `series-${rank}` : "rest";
      row.style.setProperty("--colour", `var(--${colour})`);
      drawSparkline(canvasIn(row), valuesOf(trends, "calls", (server) => server === servers[rank]), colour);
    });
  };

  Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false });
  Chart.defaults.font.family = getComputedStyle(panel).fontFamily;
  Chart.defaults.plugins.legend.display = false;
  one("#metric").addEventListener("change", drawChart);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  addEventListener("themechange", drawAll);
  drawAll();
}

// A page without sessions has no chart.
const panel = document.getElementById("trend");
if (panel) start(panel);

export {};
