// The tables that a job has found, each with the page that prints it.

import { button, byId, counted, make } from "./dom.js";
import { Viewer } from "./viewer.js";

const place = byId("printed");
const cards = new Map();
const note = make("p", { className: "card" });

function grid({ rows, head, merged }) {
  const covered = new Set();
  const spans = new Map();
  for (const [top, left, bottom, right] of merged) {
    for (let row = top; row <= bottom; row++)
      for (let column = left; column <= right; column++) covered.add(`${row} ${column}`);
    spans.set(`${top} ${left}`, { rowSpan: bottom - top + 1, colSpan: right - left + 1 });
  }
  const cell = (text, row, column) => {
    const at = `${row} ${column}`;
    if (covered.has(at) && !spans.has(at)) return null;
    const kind =
      row < head
        ? { scope: "col" }
        : { className: /^[^\p{L}]*\d[^\p{L}]*$/u.test(text) ? "number" : "" };
    return make(row < head ? "th" : "td", { ...kind, ...spans.get(at) }, text);
  };
  return make(
    "table",
    {},
    ...rows.map((texts, row) =>
      make("tr", {}, ...texts.map((text, column) => cell(text, row, column))),
    ),
  );
}

function card(job, table) {
  const [first, last] = [table.pages[0], table.pages.at(-1)];
  const where = `${table.file}, ${first === last ? `page ${first}` : `pages ${first} to ${last}`}`;
  const viewer = new Viewer();
  const toggle = button("Show the page", () => {
    viewer.element.hidden = !viewer.element.hidden;
    toggle.ariaExpanded = !viewer.element.hidden;
    toggle.textContent = viewer.element.hidden ? "Show the page" : "Hide the page";
    if (!viewer.element.hidden)
      viewer.show(
        job,
        job.files.findIndex(({ name }) => name === table.file),
        first,
      );
  });
  [viewer.element.hidden, toggle.ariaExpanded] = [true, false];
  return make(
    "section",
    { className: "card printed" },
    make("div", { className: "row" }, make("h3", { dir: "auto" }, table.title || where), toggle),
    make(
      "p",
      { className: "quiet" },
      [table.title && where, table.note].filter(Boolean).join(". "),
    ),
    !table.complete &&
      make(
        "p",
        { className: "caution" },
        "Check this table against the page: a row may be lost, or a cell misplaced.",
      ),
    make(
      "div",
      { className: "beside" },
      make(
        "div",
        { className: "scroller", tabIndex: 0, role: "group", "aria-label": where },
        grid(table),
      ),
      viewer.element,
    ),
  );
}

export function showTables(job) {
  place.hidden = false;
  const numbers = new Map();
  let previous = note;
  if (!note.isConnected) place.append(note);
  // Files may be done out of order, and a card that is there already is left alone.
  for (const table of job.tables) {
    numbers.set(table.file, (numbers.get(table.file) ?? 0) + 1);
    const key = `${numbers.get(table.file)} ${table.file}`;
    if (!cards.has(key)) previous.after(cards.set(key, card(job, table)).get(key));
    previous = cards.get(key);
  }
  const without = job.files
    .filter(({ name, done, error }) => done && !error && !numbers.has(name))
    .map(({ name }) => name);
  note.textContent = `${counted(job.tables.length, "table")} found.${without.length ? ` None in ${without.join(", ")}.` : ""}`;
}

export function closeTables() {
  cards.clear();
  place.replaceChildren();
  place.hidden = true;
}
