// @ts-check
// Moving through history: the switches, the pager, the legend, and the reading of one bar.

/** With less room than this for each bar, the chart shows a part of history at a time. */
const BAR_PX = 8;
const AXIS_PX = 56;

/** @param {string} colour @returns {HTMLElement} */
function dot(colour) {
  const made = element("i", "dot");
  made.style.setProperty("--colour", `var(--${colour})`);
  return made;
}

/** Servers with calls, the costliest first. Those without a colour of their own are one. @returns {Series[]} */
function serverSeries() {
  const called = servers.flatMap(({ name, colour, tools }, row) => (tools.length > 0 ? [{ label: name, colour, rows: [row] }] : []));
  const rest = called.filter(({ colour }) => colour === "rest");
  if (rest.length < 2) return called;
  return [...called.slice(0, -rest.length), { label: `${rest.length} others`, colour: "rest", rows: rest.flatMap(({ rows }) => rows) }];
}

class TrendPanel {
  /** @param {UseHistory} history */
  constructor(history) {
    this.history = history;
    this.canvas = /** @type {HTMLCanvasElement} */ (one("#trend canvas"));
    this.series = serverSeries();
    /** @type {Set<Series>} */
    this.hidden = new Set();
    this.periods = periodsOf(history, this.step, this.metric);
    this.chosen = largestOf(this.periods);
    /** The index of the first bar in view. With none in view, the chosen one is centred. */
    this.start = Infinity;
  }

  get metric() {
    return /** @type {Metric} */ (input("#metric :checked").value);
  }

  get step() {
    return /** @type {Step} */ (input("#step :checked").value);
  }

  /** How many bars fit. */
  get room() {
    return Math.min(this.periods.length, Math.max(7, Math.floor((one(".chart").clientWidth - AXIS_PX) / BAR_PX)));
  }

  /** Follows the switches, and chooses the bar that holds `date`. @param {string} date */
  goTo(date) {
    this.periods = periodsOf(this.history, this.step, this.metric);
    this.start = Infinity;
    this.choose(this.periods.findLast((period) => period.date <= date) ?? this.periods[0]);
  }

  /** @param {string} date */
  goToDay(date) {
    input("#step [value=day]").checked = true;
    this.goTo(date);
  }

  /** @param {string} [from] @param {string} [until] @returns {string} */
  peakDay(from = "", until = "9") {
    return largestOf(periodsOf(this.history, "day", this.metric).filter(({ date }) => date >= from && date < until)).date;
  }

  /** Brings it into view. @param {Period | undefined} period */
  choose(period) {
    if (!period) return;
    this.chosen = period;
    const index = this.periods.indexOf(period);
    if (index < this.start || index >= this.start + this.room) this.start = index - Math.floor(this.room / 2);
    this.draw();
  }

  /** To the nearest bar with any use. @param {number} direction */
  move(direction) {
    const index = this.periods.indexOf(this.chosen);
    this.choose(direction < 0 ? this.periods.slice(0, index).findLast(isUsed) : this.periods.slice(index + 1).find(isUsed));
  }

  /** Past idle stretches, to the next bars with any use. @param {number} direction */
  turnPage(direction) {
    const { periods, start, room } = this;
    const next = direction < 0 ? periods.slice(0, start).findLast(isUsed) : periods.slice(start + room).find(isUsed);
    if (!next) return;
    this.start = periods.indexOf(next) - (direction < 0 ? room - 1 : 0);
    this.choose(next);
  }

  draw() {
    const { metric, step, chosen, room } = this;
    this.start = Math.max(0, Math.min(this.start, this.periods.length - room));
    const periods = this.periods.slice(this.start, this.start + room);
    const { title = "", about = "" } = input("#metric :checked").dataset;
    const series = isWhole(metric) ? [{ label: title, colour: "series-0", rows: [] }] : this.series.filter((one) => !this.hidden.has(one));
    drawBars(this.canvas, { periods, chosen, series, step, metric });
    one("#trend h2").textContent = `${title} per ${step}`;
    one("#trend header p").textContent = about + (this.periods.some(({ total }) => total.isPartial) ? " ≥ marks a partial sum, and ? an unknown one." : "");
    one(".legend").hidden = isWhole(metric);
    one("#peak").textContent = isMoney(metric) ? "Costliest day" : "Busiest day";
    one("#span").textContent = [periods[0], periods[room - 1]].map(({ date }) => dateIn(date, { dateStyle: "medium" })).join(" to ");
    one("#earlier").ariaDisabled = String(!this.periods.slice(0, this.start).some(isUsed));
    one("#later").ariaDisabled = String(!this.periods.slice(this.start + room).some(isUsed));
    for (const button of all(".pager button")) button.hidden = room === this.periods.length;
    this.read();
  }

  read() {
    const { metric, step, chosen } = this;
    // Setting it while it is typed into would move the caret.
    if (document.activeElement !== input("#date")) input("#date").value = chosen.date < this.history.first ? this.history.first : chosen.date;
    one("#reading h3").textContent = periodInWords(chosen.date, step);
    one("#reading .figure").textContent = amountInWords(chosen.total, metric);
    const lines = rankedParts(chosen).map(([row, amount]) =>
      element("li", "line", dot(servers[row].colour), element("span", "name", servers[row].name), element("span", "amount", amountInWords(amount, metric))),
    );
    one("#reading ol").replaceChildren(...lines);
  }

  /** Chart.js's own legend cannot be reached by keyboard. @param {Series} series @returns {HTMLElement} */
  legendButton(series) {
    const button = Object.assign(element("button", "", dot(series.colour), element("span", "name", series.label)), { type: "button", ariaPressed: "true" });
    button.addEventListener("click", () => {
      if (!this.hidden.delete(series)) this.hidden.add(series);
      button.ariaPressed = String(!this.hidden.has(series));
      this.draw();
    });
    return button;
  }

  listen() {
    const { canvas, history } = this;
    const date = Object.assign(input("#date"), { min: history.first, max: history.last });
    date.addEventListener("change", () => date.value && date.validity.valid && this.goToDay(date.value));
    one("#peak").addEventListener("click", () => this.goToDay(this.peakDay()));
    one("#metric").addEventListener("change", () => this.goTo(this.chosen.date));
    // A shorter step opens the chosen week or month at its largest day.
    one("#step").addEventListener("change", () => this.goTo(this.peakDay(this.chosen.date, this.periods[this.periods.indexOf(this.chosen) + 1]?.date)));
    one("#earlier").addEventListener("click", () => this.turnPage(-1));
    one("#later").addEventListener("click", () => this.turnPage(1));
    canvas.addEventListener("click", ({ offsetX }) => {
      const bar = Chart.getChart(canvas)?.scales.x.getValueForPixel(offsetX) ?? -1;
      if (bar >= 0 && bar < this.room) this.choose(this.periods[this.start + bar]);
    });
    canvas.addEventListener("keydown", (event) => {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!direction || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.move(direction);
    });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    for (const event of ["themechange", "resize"]) addEventListener(event, () => this.choose(this.chosen));
    one(".legend").append(...this.series.map((series) => this.legendButton(series)));
  }
}

/** @param {UseHistory} history @returns {void} */
function startCharts(history) {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const panel = new TrendPanel(history);
  panel.listen();
  panel.choose(panel.chosen);
  for (const spark of all("[data-series]")) {
    drawSparkline(spark, periodsOf(history, "day", /** @type {Metric} */ (spark.dataset.series)).map(({ total }) => total.value));
  }
  const calls = periodsOf(history, "day", "mcpCalls");
  servers.forEach(({ row }, index) => all(".spark", row).forEach((spark) => drawSparkline(spark, calls.map(({ parts }) => parts.get(index)?.value ?? 0))));
}

for (const panel of all("#trend")) {
  const [first, last, days] = JSON.parse(panel.dataset.history ?? "");
  startCharts({ first, last, days });
}
