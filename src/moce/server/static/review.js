// Reviewing an extraction: choosing a value, seeing its place on the page, and correcting it.

import {
  MEANINGS,
  cellAt,
  columnsOf,
  isDoubtful,
  isReviewed,
  keyOf,
  placeOf,
  placesOf,
  rowsOf,
  textOf,
  wordsOf,
} from "./cells.js";
import { attempt, button, byId, counted, make, say, write } from "./dom.js";
import { drawDocument, drawDocuments, elementAt, markChosen, neighbour } from "./grid.js";
import { Viewer } from "./viewer.js";

const [input, viewer] = [byId("value"), new Viewer()];
const narrow = matchMedia("(max-width: 899px)");
let job = null;
let correct = null;
let chosen = null;
/** The value that the editor was filled from, and the text that it was given. */
let edited = {};
/** What was typed and not saved, by place. */
const drafts = new Map();

const columnAt = ({ list, field }) => columnsOf(job, list).find(({ name }) => name === field);
const doubts = () => placesOf(job).filter((place) => isDoubtful(cellAt(job, place)));
const sentence = (text) =>
  `${text[0].toUpperCase()}${text.slice(1)}${/[.?!]$/.test(text) ? "" : "."}`;

function showSaveButton() {
  byId("save").textContent = input.value === edited.text ? "Confirm" : "Save";
}

function noteTyping() {
  if (input.value === edited.text) drafts.delete(keyOf(chosen));
  else drafts.set(keyOf(chosen), input.value);
  showSaveButton();
}

function reasons(cell, column) {
  if (!cell)
    return [
      job.files[chosen.file].done
        ? "Nothing was read here. You may type a value."
        : "This file has not been read yet.",
    ];
  const absent = cell.support === "supported" ? "The document has none." : "No value was found.";
  const said = isReviewed(cell)
    ? [cell.support === "corrected" && `moce read ${textOf(cell.read, column) || "nothing"}.`]
    : [cell.value === null && absent, ...cell.warnings.map(sentence)];
  const unplaced =
    cell.value !== null && !cell.bbox && !isReviewed(cell) && "It has no place on the page.";
  const use = (text) =>
    button(`Use ${text}`, () => ((input.value = text), noteTyping(), input.focus()));
  return [
    make("b", { className: cell.support }, MEANINGS[cell.support]),
    [...said, unplaced]
      .filter(Boolean)
      .map((text) => ` ${text}`)
      .join(""),
    ...cell.alternatives.map((other) => use(textOf(other, column))),
  ];
}

function showEditor() {
  const [cell, column] = [cellAt(job, chosen), columnAt(chosen)];
  const state = JSON.stringify([keyOf(chosen), cell, job.files[chosen.file].done]);
  byId("inspector").hidden = false;
  if (state === edited.state) return;
  const { name, pages } = job.files[chosen.file];
  const row = chosen.list === undefined ? "" : `, row ${chosen.row + 1}`;
  byId("value-label").replaceChildren(
    make("b", {}, wordsOf(column.name) + row),
    " in ",
    make("bdi", {}, name),
  );
  input.value = textOf(cell?.value, column);
  edited = { state, value: cell?.value ?? null, text: input.value };
  input.value = drafts.get(keyOf(chosen)) ?? input.value;
  input.placeholder =
    { date: "YYYY-MM-DD", currency: "A code of three letters", boolean: "yes or no" }[
      column.type
    ] ?? "Empty";
  byId("undo").hidden = !isReviewed(cell);
  byId("reasons").replaceChildren(...reasons(cell, column));
  showSaveButton();
  viewer.element.hidden = !pages;
  const page = cell?.page ?? 1;
  if (pages) viewer.show(job, chosen.file, page, cell?.bbox && { page, box: cell.bbox });
}

function draw() {
  const focused = document.activeElement.dataset.place;
  drawDocuments(job);
  if (chosen) {
    // An added row goes when its last value is undone.
    if (chosen.list !== undefined)
      chosen.row = Math.min(chosen.row, rowsOf(job, chosen.file, chosen.list).length);
    drawDocument(job, chosen, (place) => choose(place, input));
    showEditor();
  }
  markChosen(chosen);
  if (focused && document.activeElement === document.body)
    elementAt(placeOf(focused))?.focus({ preventScroll: true });
}

/** `focus` is the editor's input, the cell by default, or `null` to leave the focus as it is. */
function choose(place, focus) {
  chosen = placeOf(keyOf(place));
  byId("edit-error").textContent = byId("saved").textContent = "";
  draw();
  const cell = elementAt(chosen);
  byId("documents").querySelector(".current th").scrollIntoView({ block: "nearest" });
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (focus === input) input.select();
  if (focus !== null) (focus ?? cell).focus({ preventScroll: true });
  if (focus !== undefined) say(`${byId("value-label").textContent}: ${input.value || "empty"}`);
}

/** Go to the next doubtful value, or with -1 to the one before, round the end. */
function step(direction, focus) {
  const places = direction > 0 ? placesOf(job) : placesOf(job).reverse();
  const after = chosen ? places.findIndex((place) => keyOf(place) === keyOf(chosen)) + 1 : 0;
  const next = [...places.slice(after), ...places.slice(0, after)].find((place) =>
    isDoubtful(cellAt(job, place)),
  );
  if (next) choose(next, focus);
  else byId("saved").textContent = "No doubtful value is left.";
}

function checksNow(file) {
  const checks = job.rows[file].checks ?? [];
  const failed = checks.find((check) => !check.holds);
  return failed ? ` A check fails: ${failed.text}.` : checks.length ? " Its sums hold." : "";
}

async function save() {
  const [place, doubtful] = [chosen, isDoubtful(cellAt(job, chosen))];
  const value = input.value === edited.text ? edited.value : input.value;
  await correct(place, value);
  drafts.delete(keyOf(place));
  if (chosen !== place) return;
  const saved = cellAt(job, place);
  edited = {};
  choose(place, null);
  if (doubtful) step(1, document.activeElement === input ? input : null);
  const text = textOf(saved.value, columnAt(place)) || "empty";
  const left = doubts().length ? "" : " No doubtful value is left.";
  byId("saved").textContent =
    `${sentence(`${wordsOf(place.field)} ${saved.support}: ${text}`)}${checksNow(place.file)}${left}`;
}

async function undo() {
  const place = chosen;
  drafts.delete(keyOf(place));
  await correct(place);
  byId("saved").textContent = `Undone.${checksNow(place.file)}`;
  input.focus();
}

function leaveEditor() {
  drafts.delete(keyOf(chosen));
  edited = {};
  choose(chosen);
}

/** `send` makes or undoes a correction, and shows the job as it then is. */
export function showReview(latest, send) {
  [job, correct] = [latest, send];
  byId("review").hidden = !job.rows.length;
  const open = doubts();
  const files = new Set(open.map(({ file }) => file)).size;
  const none = job.files.every((file) => file.done)
    ? "No doubtful values"
    : "No doubtful values so far";
  write(
    byId("to-check"),
    open.length ? `${counted(open.length, "value")} to check, in ${counted(files, "file")}` : none,
  );
  byId("first").hidden = !open.length;
  // Beside the table there is room to show a value before one is chosen.
  const [first] = !chosen && !narrow.matches && job.files[0]?.done ? placesOf(job) : [];
  if (first) chosen = placeOf(keyOf(first));
  draw();
}

export function closeReview() {
  [job, chosen, edited] = [null, null, {}];
  drafts.clear();
  byId("documents").replaceChildren();
  byId("saved").textContent = byId("edit-error").textContent = "";
  for (const id of ["review", "inspector", "document"]) byId(id).hidden = true;
}

byId("inspector").append(viewer.element);
byId("edit").onsubmit = attempt(byId("edit-error"), save);
byId("undo").onclick = attempt(byId("edit-error"), undo);
byId("first").onclick = () => step(1);
byId("next").onclick = () => step(1, null);
byId("previous").onclick = () => step(-1, null);
byId("close").onclick = () => {
  elementAt(chosen).focus();
  [chosen, edited] = [null, {}];
  byId("inspector").hidden = true;
  markChosen(null);
};

input.addEventListener("input", noteTyping);
input.addEventListener("keydown", (event) => {
  // A key that is held down must not confirm values that nobody has seen.
  if (event.key === "Enter" && event.repeat) event.preventDefault();
  if (event.key === "Escape") leaveEditor();
});
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

byId("sheets").addEventListener("click", ({ target, detail }) => {
  const cell =
    target.closest("[data-place]") ?? target.closest("tbody tr")?.querySelector("[data-place]");
  if (cell) choose(placeOf(cell.dataset.place), detail > 1 ? input : undefined);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (
    !job ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    target.matches("input, textarea, select")
  )
    return;
  const next = target.dataset.place && neighbour(target, key);
  if (key === "n" || key === "N") step(1);
  else if (key === "p" || key === "P") step(-1);
  else if (target.dataset.place && (key === "Enter" || key === "F2"))
    choose(placeOf(target.dataset.place), input);
  else if (next) choose(placeOf(next.dataset.place));
  else if (next !== null) return;
  event.preventDefault();
});
