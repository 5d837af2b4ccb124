// @ts-check
// Drawing: the stacked bars with Chart.js, and the sparklines.

/** `rows` are the servers in it. @typedef {{label: string, colour: string, rows: number[]}} Series */
/** @typedef {import("chart.js").Chart<"bar", number[], string>} BarChart */
/** @typedef {{periods: Period[], chosen: Period, series: Series[], step: Step, metric: Metric}} Drawing */

/** @type {typeof import("chart.js").Chart} */
const Chart = Reflect.get(globalThis, "Chart");

/** A sparkline has room for this many bars. With more days, neighbours share one. */
const SPARK_BARS = 32;

/** A canvas cannot use a CSS variable. @param {string} name @returns {string} */
function resolve(name) {
  const probe = one(".chart");
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}

/** @param {HTMLElement} spark @param {number[]} values @returns {void} */
function drawSparkline(spark, values) {
  const size = Math.ceil(values.length / SPARK_BARS);
  const sums = Array(Math.ceil(values.length / size)).fill(0);
  values.forEach((value, day) => (sums[Math.floor(day / size)] += value));
  for (const sum of sums) {
    const bar = spark.appendChild(element("i", sum > 0 ? "" : "idle"));
    bar.style.height = `${(100 * sum) / (Math.max(...sums) || 1)}%`;
  }
}

/** Shades the chosen bar, and marks those that leave something out. @param {Drawing} drawing @returns {import("chart.js").Plugin<"bar">} */
const marks = ({ periods, chosen }) => ({
  id: "marks",
  beforeDraw({ ctx, chartArea, scales, options }) {
    const width = chartArea.width / periods.length;
    ctx.fillStyle = resolve("chosen");
    if (periods.includes(chosen)) ctx.fillRect(chartArea.left + periods.indexOf(chosen) * width, chartArea.top, width, chartArea.height);
    Object.assign(ctx, { fillStyle: resolve("warn"), textAlign: "center", font: `12px ${options.font?.family}` });
    periods.forEach(({ total }, index) => {
      if (total.isPartial) ctx.fillText(total.value > 0 ? "≥" : "?", scales.x.getPixelForValue(index), scales.y.getPixelForValue(total.value) - 5);
    });
  },
});

/** It names every server, those that share the grey too. @param {Drawing} drawing @returns {import("chart.js").TooltipCallbacks<"bar"> | object} */
const tooltipText = ({ periods, step, metric }) => ({
  title: (/** @type {{dataIndex: number}[]} */ [{ dataIndex }]) => `${periodInWords(periods[dataIndex].date, step)}: ${amountInWords(periods[dataIndex].total, metric)}`,
  label: (/** @type {{dataIndex: number}} */ { dataIndex }) => rankedParts(periods[dataIndex]).map(([row, amount]) => `${amountInWords(amount, metric)}  ${servers[row].name}`),
});

/** @param {HTMLCanvasElement} canvas @param {Drawing} drawing @returns {BarChart} */
function drawBars(canvas, drawing) {
  const { periods, series, step, metric } = drawing;
  /** @param {Period} period @param {number[]} rows */
  const valueIn = (period, rows) => (isWhole(metric) ? period.total : rows.map((row) => period.parts.get(row) ?? NOTHING).reduce(add)).value;
  const ticks = { color: resolve("muted"), padding: 8 };
  const onAxis = (/** @type {number | string} */ value) => figure(Number(value), metric, { trailingZeroDisplay: "stripIfInteger", maximumFractionDigits: 4 });
  Chart.getChart(canvas)?.destroy();
  return new Chart(canvas, {
    type: "bar",
    data: {
      labels: periods.map(({ date }) => dateIn(date, step === "month" ? { month: "short", year: "numeric" } : { month: "short", day: "numeric" })),
      datasets: series.map(({ label, colour, rows }) => ({ label, data: periods.map((period) => valueIn(period, rows)), backgroundColor: resolve(colour) })),
    },
    plugins: [marks(drawing)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      font: { family: Chart.defaults.font.family },
      layout: { padding: { top: 10 } },
      interaction: { mode: "index", intersect: false },
      datasets: { bar: { borderRadius: 3, maxBarThickness: 44, categoryPercentage: 0.82 } },
      scales: {
        x: { stacked: true, grid: { display: false }, border: { color: resolve("line") }, ticks: { ...ticks, padding: 4, maxRotation: 0, autoSkipPadding: 28 } },
        y: {
          stacked: true,
          grid: { color: resolve("faint-line"), drawTicks: false },
          border: { display: false },
          ticks: { ...ticks, maxTicksLimit: 6, precision: isMoney(metric) ? 4 : 0, callback: onAxis },
        },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          ...{ backgroundColor: resolve("raised"), borderColor: resolve("line"), borderWidth: 1, cornerRadius: 8, padding: 12 },
          ...{ titleColor: resolve("text"), bodyColor: resolve("text"), bodySpacing: 5, displayColors: false, caretSize: 0, caretPadding: 14 },
          filter: (_, index) => index === 0,
          callbacks: tooltipText(drawing),
        },
      },
    },
  });
}
