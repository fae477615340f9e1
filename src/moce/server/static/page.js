// Which part of the page the address shows, and what an earlier visit left.

import { restoreAnswers } from "./answers.js";
import { listJobs } from "./api.js";
import { chooseFiles, chooseFilesOf, forgetFilesOf, hasFiles, showAsk } from "./ask.js";
import { byId } from "./dom.js";
import { onFiles } from "./files.js";
import { chooseMany, showFolders } from "./folders.js";
import { addFiles, showJob } from "./job.js";
import { restore } from "./uploads.js";

const TAKERS = { questions: chooseFiles, folders: chooseMany, job: addFiles };
let part = "questions";

function route() {
  const [, tab = "ask", id] =
    location.hash.match(/^#(ask|check|extract|tables)(?:\/([0-9a-f]+))?$/) ?? [];
  part = tab === "ask" || tab === "check" ? "questions" : id ? "job" : "folders";
  for (const name of Object.keys(TAKERS)) byId(name).hidden = name !== part;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  showJob(part === "job" ? id : null);
  if (part === "questions") showAsk(tab);
  if (part === "folders") showFolders(tab).catch(fail);
}

function fail(error) {
  byId("offline").textContent = error.message;
}

async function start() {
  const jobs = await listJobs();
  const questions = jobs.filter(({ kind }) => kind === "answer" || kind === "check");
  restoreAnswers(questions);
  if (questions[0]?.files.length && !hasFiles()) chooseFilesOf(questions[0]);
  await restore(jobs);
}

onFiles(["files", "many", "directory", "job-add"].map(byId), (files) => TAKERS[part](files));
byId("answers").addEventListener("deleted", ({ detail }) => forgetFilesOf(detail));
addEventListener("hashchange", route);
route();
start().catch(fail);
