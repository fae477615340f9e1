// The form that begins an extraction or a reading of tables, and the list of earlier ones.

import { call, form, listJobs } from "./api.js";
import { attempt, byId, counted, day, fileNames, keepTyped, make, showFor } from "./dom.js";
import { upload } from "./uploads.js";

const STATES = { running: "being read", stopped: "stopped", done: "read" };

let kind = "extract";
let files = [];

export function chooseMany(chosen) {
  files = chosen;
  byId("many-names").replaceChildren(
    ...(files.length
      ? [make("b", {}, `${counted(files.length, "file")}: ${fileNames(files)}`), " Change"]
      : ["Drop files or a folder here, or choose files"]),
  );
  byId("begin-error").textContent = "";
}

function showSchema() {
  const schema = byId("schema").value;
  byId("own-schema").hidden = schema !== "own";
  byId("fields-label").textContent =
    `${schema ? "Further fields, if any" : "Fields"}: on each line a name, or a name = a question`;
}

async function wanted() {
  let schema = byId("schema").value;
  if (schema === "own") {
    if (!byId("schema-file").files.length) throw new Error("Choose the schema's file first.");
    schema = await byId("schema-file").files[0].text();
  }
  return {
    schema,
    field: byId("fields")
      .value.split("\n")
      .map((line) => line.trim()),
  };
}

async function begin() {
  if (!files.length) throw new Error("Choose some files first.");
  // The files follow one by one, so no limit on a request binds the folder.
  const job = await call(
    "POST",
    `/${kind}`,
    form(kind === "extract" ? await wanted() : { file: "" }),
  );
  await upload(job.id, files);
  chooseMany([]);
  location.hash = `${kind}/${job.id}`;
}

function entry(job) {
  const began = new Date(job.created).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  if (job.status === "expired") {
    return make(
      "li",
      { className: "quiet" },
      `A job of ${began} was kept until ${day(job.kept_until)}, and then deleted.`,
    );
  }
  const link = make("a", { href: `#${job.kind}/${job.id}` }, fileNames(job.files));
  return make(
    "li",
    {},
    link,
    make(
      "span",
      { className: "quiet" },
      `${began}, ${STATES[job.status]}, kept until ${day(job.kept_until)}`,
    ),
  );
}

export async function showFolders(shown) {
  showFor(byId("begin"), (kind = shown));
  byId("kept").hidden = true;
  const jobs = (await listJobs()).filter((job) => job.kind === kind);
  byId("kept-jobs").replaceChildren(...jobs.map(entry));
  byId("kept").hidden = !jobs.length;
}

byId("begin").addEventListener("submit", attempt(byId("begin-error"), begin));
byId("schema").addEventListener("change", showSchema);
keepTyped(byId("schema"), byId("fields"));
showSchema();
chooseMany([]);
