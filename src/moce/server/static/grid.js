// Drawing an extraction's tables, and moving through them with the arrow keys.

import {
  MEANINGS,
  cellAt,
  columnsOf,
  isDoubtful,
  keyOf,
  listsOf,
  rowsOf,
  textOf,
  wordsOf,
} from "./cells.js";
import { button, byId, make } from "./dom.js";

const isNumber = ({ type }) => type === "number" || type === "integer";
const drawn = new WeakMap();
const SPOKEN = { good: "Holds: ", bad: "Fault: ", open: "Note: " };
const note = (className, text) =>
  make("li", { className }, make("span", { className: "unseen" }, SPOKEN[className]), text);

/** Fill `element` anew only if `data` differs from the last time, so that the focus can stay. */
function redraw(element, data, children) {
  const text = JSON.stringify(data);
  if (drawn.get(element) !== text) element.replaceChildren(...children());
  drawn.set(element, text);
}

function header(first, columns) {
  const th = (name, className = "") => make("th", { scope: "col", className }, wordsOf(name));
  const names = columns.map((column) => th(column.name, isNumber(column) ? "number" : ""));
  return make("thead", {}, make("tr", {}, ...first.map((name) => th(name)), ...names));
}

function cells(job, place) {
  return columnsOf(job, place.list).map((column) => {
    const own = { ...place, field: column.name };
    const cell = cellAt(job, own);
    const text = textOf(cell?.value, column);
    const className = `${cell?.support ?? ""} ${isNumber(column) ? "number" : ""}`;
    const spoken =
      cell && cell.support !== "supported" && `${text ? "" : "empty"}, ${MEANINGS[cell.support]}`;
    return make(
      "td",
      { className, tabIndex: -1, title: text.length > 24 ? text : "", "data-place": keyOf(own) },
      make("bdi", {}, text),
      spoken && make("span", { className: "unseen" }, spoken),
    );
  });
}

function verdict(job, file) {
  const line = job.rows[file];
  const items = listsOf(job).flatMap(({ name }) => rowsOf(job, file, name));
  const doubts = [line.fields, ...items].flatMap(Object.values).filter(isDoubtful).length;
  if (!job.files[file].done) return ["waiting", "Waiting"];
  if (line.error) return ["bad", "Not read"];
  if (line.checks?.some((check) => !check.holds)) return ["bad", "Check fails"];
  if (line.duplicate_of) return ["bad", "Duplicate"];
  if (doubts) return ["open", `${doubts} to check`];
  return line.warnings?.length ? ["open", "See note"] : ["good", "Done"];
}

export function drawDocuments(job) {
  const table = byId("documents");
  if (!table.tHead) table.append(header(["file", "state"], columnsOf(job)), make("tbody"));
  job.rows.forEach((line, file) => {
    const row = table.tBodies[0].rows[file] ?? table.tBodies[0].insertRow();
    redraw(row, [line, job.files[file]], () => {
      const [className, text] = verdict(job, file);
      const name = make("th", { scope: "row", title: line.file }, make("bdi", {}, line.file));
      return [
        name,
        make("td", {}, make("span", { className: `state ${className}` }, text)),
        ...cells(job, { file }),
      ];
    });
  });
}

/** A file's checks, notes and lists. `place` may be in a row that is yet to be added. */
export function drawDocument(job, place, choose) {
  const { file } = place;
  const line = job.rows[file];
  byId("document").hidden = false;
  byId("document-name").textContent = line.file;
  redraw(byId("checks"), line, () => [
    ...(line.error ? [note(job.files[file].done ? "bad" : "open", line.error)] : []),
    ...(line.duplicate_of ? [note("bad", `It is the same document as ${line.duplicate_of}.`)] : []),
    ...(line.checks ?? []).filter((check) => !check.holds).map((check) => note("bad", check.text)),
    ...(line.warnings ?? []).map((warning) => note("open", warning)),
    ...(line.checks ?? [])
      .filter((check) => check.holds && !["line", "running"].includes(check.name))
      .map((check) => note("good", check.text)),
  ]);
  const adding =
    place.list !== undefined && place.row === rowsOf(job, file, place.list).length
      ? place.list
      : null;
  redraw(byId("lists"), [job.id, line, adding], () =>
    listsOf(job).flatMap(({ name: list, columns }) => {
      const count = rowsOf(job, file, list).length;
      const rows = Array.from({ length: count + (adding === list) }, (_, row) =>
        make(
          "tr",
          {},
          make("th", { scope: "row" }, `${row + 1}`),
          ...cells(job, { file, list, row }),
        ),
      );
      const table = make(
        "table",
        { role: "grid", "aria-label": wordsOf(list) },
        header([list], columns),
        make("tbody", {}, ...rows),
      );
      const add = button("Add a row", () =>
        choose({ file, list, row: count, field: columns[0].name }),
      );
      return [make("div", { className: "scroller" }, table), add];
    }),
  );
}

export const elementAt = (place) =>
  document.querySelector(`[data-place="${CSS.escape(keyOf(place))}"]`);

/** Each table is one stop for the Tab key: its chosen cell, or else its first. */
export function markChosen(place) {
  for (const cell of byId("sheets").querySelectorAll("td[tabindex='0'], td[aria-selected]")) {
    Object.assign(cell, { tabIndex: -1, ariaSelected: null });
    cell.removeAttribute("aria-describedby");
  }
  byId("documents").querySelector(".current")?.classList.remove("current");
  const chosen = place && elementAt(place);
  const row = place && byId("documents").tBodies[0].rows[place.file];
  row?.classList.add("current");
  chosen?.setAttribute("aria-selected", true);
  chosen?.setAttribute("aria-describedby", "reasons");
  for (const table of byId("sheets").querySelectorAll("table")) {
    const stop = table.contains(chosen)
      ? chosen
      : (table.contains(row) ? row : table).querySelector("[data-place]");
    if (stop) stop.tabIndex = 0;
  }
}

/** The cell that a key leads to, `null` at an edge, and `undefined` for any other key. */
export function neighbour(cell, key) {
  const row = cell.parentElement;
  const own = [...row.querySelectorAll("[data-place]")];
  const below = (rows) => {
    const all = row.parentElement.rows;
    return all[Math.min(Math.max(row.sectionRowIndex + rows, 0), all.length - 1)].cells[
      cell.cellIndex
    ];
  };
  const moves = {
    ArrowLeft: () => own[own.indexOf(cell) - 1],
    ArrowRight: () => own[own.indexOf(cell) + 1],
    ArrowUp: () => below(-1),
    ArrowDown: () => below(1),
    PageUp: () => below(-10),
    PageDown: () => below(10),
    Home: () => own[0],
    End: () => own.at(-1),
  };
  return Object.hasOwn(moves, key) ? (moves[key]() ?? null) : undefined;
}
