// @ts-check
// The days in the page, added up by week or month and put into words. Dates are `YYYY-MM-DD`.

/** @typedef {[calls: number, tokens: number | null, cost: number | null, isCostPartial: 0 | 1]} Figures */
/** @typedef {[date: string, whole: Figures, servers: [row: number, figures: Figures][]]} DayUse */
/** @typedef {{first: string, last: string, days: DayUse[]}} UseHistory */
/** @typedef {"day" | "week" | "month"} Step */
/** @typedef {"mcpCost" | "mcpTokens" | "mcpCalls" | "totalCost" | "apiTokens"} Metric */
/** A sum of what is known. @typedef {{value: number, isPartial: boolean}} Amount */
/** `parts` are by the server's row. @typedef {{date: string, total: Amount, parts: Map<number, Amount>}} Period */

const DAY_MS = 24 * 60 * 60 * 1000;
/** @type {Amount} */
const NOTHING = { value: 0, isPartial: false };

/** @param {Metric} metric @returns {boolean} */
const isMoney = (metric) => metric === "mcpCost" || metric === "totalCost";

/** Whether it is of all use, not split by server. @param {Metric} metric @returns {boolean} */
const isWhole = (metric) => metric === "totalCost" || metric === "apiTokens";

/** @param {Amount} a @param {Amount} b @returns {Amount} */
const add = (a, b) => ({ value: a.value + b.value, isPartial: a.isPartial || b.isPartial });

/** @param {Period} period @returns {boolean} */
const isUsed = ({ total }) => total.value > 0 || total.isPartial;

/** @param {string} date @param {number} days @returns {string} */
const plusDays = (date, days) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

/** Weeks start on Monday. @param {string} date @param {Step} step @returns {string} */
function startOf(date, step) {
  if (step === "month") return `${date.slice(0, 8)}01`;
  return step === "week" ? plusDays(date, -((new Date(date).getUTCDay() + 6) % 7)) : date;
}

/** @param {Figures} figures @param {Metric} metric @returns {Amount} */
function amountOf([calls, tokens, cost, isCostPartial], metric) {
  if (isMoney(metric)) return { value: cost ?? 0, isPartial: isCostPartial === 1 || cost === null };
  return metric === "mcpCalls" ? { value: calls, isPartial: false } : { value: tokens ?? 0, isPartial: tokens === null };
}

/** Idle ones too. @param {UseHistory} history @param {Step} step @param {Metric} metric @returns {Period[]} */
function periodsOf({ first, last, days }, step, metric) {
  /** @type {Map<string, Period>} */
  const periods = new Map();
  const intoNext = { day: 1, week: 7, month: 31 }[step];
  for (let date = startOf(first, step); date <= last; date = startOf(plusDays(date, intoNext), step)) {
    periods.set(date, { date, total: NOTHING, parts: new Map() });
  }
  for (const [date, whole, parts] of days) {
    const period = /** @type {Period} */ (periods.get(startOf(date, step)));
    if (isWhole(metric)) period.total = add(period.total, amountOf(whole, metric));
    for (const [row, figures] of isWhole(metric) ? [] : parts) {
      period.parts.set(row, add(period.parts.get(row) ?? NOTHING, amountOf(figures, metric)));
      period.total = add(period.total, amountOf(figures, metric));
    }
  }
  return [...periods.values()];
}

/** @param {Period[]} periods @returns {Period} */
const largestOf = (periods) => periods.reduce((most, period) => (period.total.value > most.total.value ? period : most));

/** @param {number} value @param {Metric} metric @param {Intl.NumberFormatOptions} [more] @returns {string} */
const figure = (value, metric, more) =>
  new Intl.NumberFormat("en-US", {
    ...(isMoney(metric) && { style: "currency", currency: "USD" }),
    ...(!isMoney(metric) && metric !== "mcpCalls" && { notation: "compact", maximumFractionDigits: 1 }),
    ...more,
  })
    .format(value)
    .replace("K", "k");

/** As the terminal writes it: `≥` marks a partial sum. @param {Amount} amount @param {Metric} metric @returns {string} */
function amountInWords({ value, isPartial }, metric) {
  if (!isPartial) return value > 0 && value < 0.005 ? "<$0.01" : figure(value, metric);
  if (value === 0) return "unknown";
  return value < 0.01 ? ">$0" : `≥${figure(value, metric, { roundingMode: "floor" })}`;
}

/** @param {string} date @param {Intl.DateTimeFormatOptions} options @returns {string} */
const dateIn = (date, options) => new Date(date).toLocaleDateString("en-US", { timeZone: "UTC", ...options });

/** @param {string} date @param {Step} step @returns {string} */
function periodInWords(date, step) {
  if (step === "month") return dateIn(date, { month: "long", year: "numeric" });
  return step === "week" ? `Week of ${dateIn(date, { dateStyle: "medium" })}` : dateIn(date, { weekday: "short", month: "short", day: "numeric", year: "numeric" });
}

/** Its servers, the largest first. @param {Period} period @returns {[number, Amount][]} */
const rankedParts = (period) => [...period.parts].sort(([, a], [, b]) => b.value - a.value);
