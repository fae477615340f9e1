// An extraction or a reading of tables: its progress, what was not read, and what can be done.

import { call, download, follow, listJobs, patiently } from "./api.js";
import { chooseFilesOf, forgetFilesOf } from "./ask.js";
import { cellAt } from "./cells.js";
import { attempt, button, byId, counted, day, make, say, write } from "./dom.js";
import { closeReview, showReview } from "./review.js";
import { closeTables, showTables } from "./tables.js";
import * as uploads from "./uploads.js";

const TITLES = { invoice: "Invoices", receipt: "Receipts", statement: "Statements" };

const problem = byId("job-error");
let id = null;
let job = null;
/** Stands for the one loop that may show what it fetches. */
let following = null;
let stale = false;

async function refresh() {
  const own = (following = {});
  try {
    do {
      stale = false;
      await follow(id, show, () => following === own);
    } while (stale && following === own);
  } catch (error) {
    if (following === own) problem.textContent = error.message;
  }
  if (following === own) following = null;
}

/** With no `value`, a correction is undone. What was fetched before it must not be shown after. */
async function correct(place, value) {
  const [own, { file, ...cell }] = [id, place];
  const path = `/${own}/files/${file}/correction`;
  const row = await patiently(() =>
    value === undefined
      ? call("DELETE", `${path}?${new URLSearchParams(cell)}`)
      : call("PUT", path, { ...cell, value }),
  );
  if (own !== id) return;
  const interrupted = following;
  following = null;
  show({ ...job, rows: job.rows.with(file, { ...job.rows[file], ...row }) });
  // A new value may make a file a duplicate of another, or no longer one.
  if (interrupted || cellAt(job, place)?.support !== "confirmed") refresh();
}

function showProgress() {
  const [unsent, sending] = [uploads.waitingFor(id).length, uploads.isSending(id)];
  const [done, total] = [job.files.filter((file) => file.done).length, job.files.length + unsent];
  const running = job.status === "running" || (sending && unsent > 0);
  const stopped = !running && done < total;
  const retry = !running && job.files.some((file) => file.pages && file.error);
  const failed = job.files.filter((file) => file.error).length + uploads.refusedFor(id).length;
  const read = job.files.filter((file) => file.done && !file.error).length;
  const now = job.ahead
    ? `waiting behind ${job.ahead}`
    : job.stages[0] && `reading ${job.stages[0]}`;
  const state = running
    ? [`${done} of ${counted(total, "file")} done`, now, unsent && `${unsent} to upload`]
    : [
        stopped ? `Stopped, with ${done} of ${total} files done` : `${counted(read, "file")} read`,
        failed && `${failed} not read`,
      ];
  const text = `${state.filter(Boolean).join(", ")}.`;
  if (!running && !byId("job-stop").hidden)
    listJobs().then(
      () => say(text),
      () => {},
    );
  const focused = [byId("job-stop"), byId("job-resume")].find(
    (control) => control === document.activeElement,
  );
  write(byId("job-status"), running ? text : `${text} Kept until ${day(job.kept_until)}.`);
  Object.assign(byId("job-progress"), {
    max: total || 1,
    value: done,
    hidden: !running && !stopped,
  });
  byId("job-stop").hidden = !running;
  Object.assign(byId("job-resume"), {
    hidden: !stopped && !retry,
    textContent: stopped ? "Go on" : "Try failed files again",
  });
  if (focused?.hidden) byId("job-title").focus({ preventScroll: true });
}

function showRefused() {
  const refused = uploads.refusedFor(id);
  const texts = job.files
    .filter((file) => file.error)
    .map(({ name, error }) => (error.startsWith(name) ? error : `${name}: ${error}`));
  const all = [...texts, ...refused.map((entry) => `Not uploaded: ${entry.error}`)];
  if (all.join("") !== byId("job-refused").textContent)
    byId("job-refused").replaceChildren(...all.map((text) => make("li", {}, text)));
}

function showFormats() {
  const lists = job.request.schema?.lists ?? [];
  const formats = [
    ["CSV", "csv"],
    ...lists.map(({ name }, n) => [`CSV of ${name}`, `csv?sheet=${n + 1}`]),
    ["JSON Lines", "jsonl"],
  ];
  const save = (format) => attempt(problem, () => download(`/${id}/result.${format}`));
  byId("job-formats").replaceChildren(
    ...formats.map(([name, format]) => button(`Download ${name}`, save(format))),
  );
}

function show(latest) {
  const [first, before] = [!job, job?.error];
  job = latest;
  if (job.status === "expired")
    throw new Error(`This job was kept until ${day(job.kept_until)}, and then deleted.`);
  if (first) {
    const { schema } = job.request;
    byId("job-title").textContent =
      job.kind === "tables" ? "Tables" : (TITLES[schema?.kind] ?? schema?.name ?? "Fields");
    byId("job-actions").hidden = false;
    showFormats();
  }
  if (job.error !== before) write(problem, job.error ?? "");
  showProgress();
  showRefused();
  if (job.kind === "tables") showTables(job);
  else showReview(job, correct);
}

export function showJob(shown) {
  [id, job, following] = [shown, null, null];
  closeReview();
  closeTables();
  for (const name of ["title", "status", "error", "refused"]) byId(`job-${name}`).textContent = "";
  for (const name of ["actions", "stop", "progress"]) byId(`job-${name}`).hidden = true;
  if (!id) return;
  refresh();
  byId("job-title").focus();
}

/** A job has changed, or a file for it has been refused. */
function noteChange(target) {
  if (target !== id) return;
  if (following) stale = true;
  else refresh();
}

uploads.onUpload(noteChange);

export const addFiles = (files) => job && uploads.upload(id, files);

const actions = {
  stop: async () => {
    const own = id;
    await uploads.pause(own);
    await patiently(() => call("POST", `/${own}/cancel`));
    noteChange(own);
  },
  resume: async () => {
    const own = id;
    uploads.resume(own);
    await call("POST", `/${own}/resume`);
    noteChange(own);
  },
  download: () => download(`/${id}/result.xlsx`),
  ask: () => {
    chooseFilesOf(job);
    location.hash = "ask";
  },
  delete: async () => {
    if (!confirm("Delete this job, with its files and your corrections?")) return;
    await uploads.pause(id);
    await uploads.drop(id);
    await call("DELETE", `/${id}`);
    forgetFilesOf(id);
    location.hash = job.kind;
  },
};
for (const [name, work] of Object.entries(actions))
  byId(`job-${name}`).onclick = attempt(problem, work);

const menu = byId("job-more");
document.addEventListener(
  "click",
  ({ target }) => (menu.open &&= Boolean(target.closest("summary, .picker"))),
);
menu.addEventListener("change", () => (menu.open = false));
menu.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  menu.open = false;
  menu.firstElementChild.focus();
});
