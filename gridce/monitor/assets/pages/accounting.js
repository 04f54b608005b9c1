// What finished jobs used, by VO and month.

import { download, get } from "../api.js";
import { columns } from "../charts.js";
import { el, show } from "../dom.js";
import { capital, number, percent, sum } from "../format.js";
import { attempt, button, card, empty, heading, problemLine, tile, tiles } from "../parts.js";
import { table } from "../table.js";

const CHARTED_MONTHS = 12;
const CHARTED_VOS = 6;

const voOf = (row) => row.vo ?? "(no VO)";
const hours = (seconds) => number(seconds === null ? null : seconds / 3600);

const TOTALS = [
  { title: "Month", cell: (row) => row.month },
  { title: "VO", cell: voOf },
  { title: "Jobs", cell: (row) => number(row.jobs), style: "number" },
  { title: "CPU hours", cell: (row) => hours(row.cpu_seconds), style: "number" },
  { title: "Wall hours", cell: (row) => hours(row.wall_seconds), style: "number" },
  { title: "Efficiency", cell: (row) => percent(row.cpu_efficiency), style: "number" },
];
const UNPUBLISHED = [
  { title: "Why", cell: (row) => capital(row.reason), style: "wrapping" },
  { title: "Jobs", cell: (row) => number(row.jobs), style: "number" },
];

export function accountingPage({ caller }) {
  const [body, problem] = [el("div", { class: "stack" }), problemLine()];
  const save = button("Download CSV", () =>
    attempt(problem, () => download("usage.csv", "usage.csv")),
  );
  const whose = el(
    "span",
    { class: "note" },
    caller.is_admin ? "All jobs of the site" : "Your own jobs",
  );
  const nothing = el(
    "div",
    { class: "card" },
    empty("No usage yet", "A job counts once accounting has read its record."),
  );
  return {
    title: "Accounting",
    content: [heading("Accounting", whose, el("div", { class: "actions" }, save)), problem, body],
    load: () => get("usage"),
    draw: (usage) => show(body, usage.totals.length ? report(usage) : nothing),
    seconds: 60,
  };
}

function report({ totals, overall, unpublished }) {
  const waiting = sum(unpublished, (row) => (row.left_out ? 0 : row.jobs));
  return [
    tiles(
      tile("Jobs", number(overall.jobs)),
      tile("CPU hours", hours(overall.cpu_seconds)),
      tile("Wall hours", hours(overall.wall_seconds)),
      tile("Efficiency", percent(overall.cpu_efficiency)),
      tile("Yet to publish", number(waiting), waiting ? "yellow" : ""),
    ),
    el(
      "div",
      { class: "pair" },
      chart("CPU hours", totals, "cpu_seconds"),
      chart("Wall hours", totals, "wall_seconds"),
    ),
    el(
      "div",
      { class: "split" },
      card(
        "By month and VO",
        table(
          "Totals",
          TOTALS,
          totals.toSorted((a, b) => b.month.localeCompare(a.month)),
        ),
      ),
      card(
        "Not published",
        unpublished.length
          ? table("Unpublished", UNPUBLISHED, unpublished)
          : "Every job is published.",
      ),
    ),
  ];
}

function chart(title, totals, measure) {
  const used = (vo) =>
    sum(
      totals.filter((row) => voOf(row) === vo),
      (row) => row.wall_seconds,
    );
  const vos = [...new Set(totals.map(voOf))].sort((a, b) => used(b) - used(a));
  const series = vos
    .slice(0, CHARTED_VOS)
    .map((name, index) => ({ name, tone: `series-${index}` }));
  if (vos.length > CHARTED_VOS) series.push({ name: "others", tone: "grey" });
  const seriesOf = (row) => Math.min(vos.indexOf(voOf(row)), CHARTED_VOS);

  const group = (date) => {
    const rows = totals.filter((row) => date.toISOString().startsWith(row.month));
    const values = series.map((_, index) =>
      sum(rows, (row) => (seriesOf(row) === index ? row[measure] / 3600 : 0)),
    );
    return { label: date.toLocaleString("en", { month: "short", timeZone: "UTC" }), values };
  };
  const last = totals
    .map((row) => row.month)
    .sort()
    .at(-1);
  const [year, month] = last.split("-").map(Number);
  const months = Array.from(
    { length: CHARTED_MONTHS },
    (_, n) => new Date(Date.UTC(year, month - CHARTED_MONTHS + n)),
  );
  return card(
    `${title}, to ${last}`,
    columns(`${title} by month and VO`, series, months.map(group)),
  );
}
