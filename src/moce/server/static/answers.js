// A card for each question or claim: its progress, then its answer beside its pages.

import { call, download, follow } from "./api.js";
import { attempt, button, byId, day, fileNames, make, say } from "./dom.js";
import { Viewer } from "./viewer.js";

const AT_A_TIME = 10;
const STAGES = new Map([
  ["queue", "Waiting"],
  ["pages", "Finding the page"],
  ["records", "Reading the fields"],
  ["straightening", "Straightening"],
  ["panels", "Looking for charts"],
  ["glance", "Looking at the image"],
  ["router", "Choosing experts"],
  ["ocr", "Reading text"],
  ["detr", "Finding objects"],
  ["sam", "Outlining objects"],
  ["deplot", "Reading the chart"],
  ["tables", "Finding tables"],
  ["grounding", "Checking the table"],
  ["answerer", "Asking the model"],
  ["planning", "Planning"],
  ["draft", "Writing the steps"],
]);

const list = byId("answers");
const textOf = ({ request }) => request.claim ?? request.question ?? "";
/** The list of earlier jobs may arrive late, and have one that was asked since the page opened. */
const known = new Set();
const isNew = ({ id }) => !known.has(id) && known.add(id);
let earlier = [];

/** What the person is reading stays where it is, though a card above it changes. */
function inPlace(change, changed) {
  const seen = [...list.children].find(
    (card) => card !== changed && card.getBoundingClientRect().bottom > 0,
  );
  const before = seen?.getBoundingClientRect().top;
  const reading = byId("question").getBoundingClientRect().bottom < 0 && before < innerHeight;
  change();
  if (reading) scrollBy(0, seen.getBoundingClientRect().top - before);
}

function stages({ stages: names, ahead }) {
  const label = (name) =>
    name === "queue" && ahead ? `Waiting behind ${ahead}` : (STAGES.get(name) ?? `Running ${name}`);
  return (names.length ? names : ["queue"]).map((name) => make("li", {}, label(name)));
}

/** The file and page that the answer rests on, and a viewer for the other pages. */
function source(job, card) {
  const [{ file, page } = { file: 0, page: 1 }] = job.answer.pages;
  const { name, pages } = job.files[file];
  const figures = card.querySelector(".moce-figures");
  const viewer = new Viewer();
  const others = job.files.length > 1 ? `, of ${job.files.length} files` : "";
  const where = make(
    "p",
    { className: "source" },
    make("b", {}, name),
    pages > 1 && `, page ${page} of ${pages}`,
    others,
  );
  card.querySelector(".moce-support").after(where);
  if (pages < 2) return;
  const showCited = (cited) => {
    figures.classList.toggle("turned", !cited);
    (cited ? turning : back).lastElementChild.focus({ preventScroll: true });
  };
  const turn = (text, by) =>
    button(text, () => (showCited(false), viewer.show(job, file, page + by)), {
      disabled: page + by < 1 || page + by > pages,
    });
  const turning = make(
    "div",
    { className: "row turning" },
    turn("‹ Previous page", -1),
    turn("Next page ›", 1),
  );
  const back = make(
    "div",
    { className: "row back" },
    button("Back to the cited page", () => showCited(true)),
  );
  figures.prepend(turning, back, viewer.element);
}

/** `fresh` says that it has just been asked, so that a screen reader is told the answer. */
function cardFor(first, fresh) {
  const problem = make("p", { className: "problem", role: "alert" });
  const action = (text, work, more) => button(text, attempt(problem, work), more);
  const [actions, body] = [make("span", { className: "row" }), make("div")];
  const title = make("h2", { dir: "auto" }, textOf(first));
  const card = make(
    "section",
    { className: "card answer", tabIndex: -1 },
    make("div", { className: "row" }, title, actions),
    problem,
    body,
  );
  let status = null;
  /** Stands for the one loop that may show what it fetches. */
  let following = null;

  function watch(job) {
    const own = (following = {});
    status = null;
    show(job);
    follow(job.id, show, () => following === own && card.isConnected).catch(
      (error) => (problem.textContent = error.message),
    );
  }

  const post = (route) => async () => watch(await call("POST", `/${first.id}/${route}`));
  const remove = action("Delete", async () => {
    await call("DELETE", `/${first.id}`);
    list.dispatchEvent(new CustomEvent("deleted", { detail: first.id }));
    (card.nextElementSibling ?? byId("question")).focus({ preventScroll: true });
    card.remove();
  });

  function show(job) {
    // Only the reply to `follow` has the answer.
    if (job.status === "done" && !job.error && !job.answer) return;
    inPlace(() => {
      if (job.status === "running")
        body.replaceChildren(make("ol", { className: "stages" }, ...stages(job)));
      if (job.status === status) return;
      const focused = actions.contains(document.activeElement);
      status = job.status;
      problem.textContent = job.error ?? "";
      if (job.answer) showAnswer(job);
      else if (status === "running")
        actions.replaceChildren(action("Stop", post("cancel"), { className: "stop" }));
      else showUnanswered(job);
      if (focused) card.focus({ preventScroll: true });
    }, card);
  }

  function showAnswer(job) {
    // The server has escaped every text in the view.
    body.innerHTML = job.answer.html;
    card.classList.add("answered");
    source(job, card);
    const save = (format) => () => download(`/${job.id}/result.${format}`);
    actions.replaceChildren(
      action("Save report", save("html")),
      action("Save JSON", save("json")),
      remove,
    );
    if (fresh)
      say(
        `${textOf(job)} ${body.querySelector(".moce-answer").textContent}. ${job.answer.result.support}.`,
      );
  }

  function showUnanswered(job) {
    const expired = status === "expired";
    const why = expired
      ? `An answer was kept until ${day(job.kept_until)}, and then deleted.`
      : `Stopped. It was about ${fileNames(job.files)}.`;
    body.replaceChildren(make("p", { className: "quiet" }, !job.error && why));
    actions.replaceChildren(...(expired ? [] : [action("Try again", post("resume"))]), remove);
  }

  queueMicrotask(() => watch(first));
  return card;
}

export function addAnswer(job) {
  if (!isNew(job)) return;
  const card = cardFor(job, true);
  inPlace(() => list.prepend(card), card);
}

function showEarlier() {
  list.append(...earlier.splice(0, AT_A_TIME).map((job) => cardFor(job, false)));
  byId("earlier").hidden = !earlier.length;
}

export function restoreAnswers(jobs) {
  earlier = jobs.filter(isNew);
  showEarlier();
}

byId("earlier").addEventListener("click", showEarlier);
