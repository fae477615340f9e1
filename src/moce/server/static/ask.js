// The form for a question or a claim.

import { addAnswer } from "./answers.js";
import { call, checkSize, form } from "./api.js";
import { attempt, byId, fileNames, keepTyped, make, showFor } from "./dom.js";

const MOST_TOGETHER = 4;
const WORDS = {
  ask: { send: "Ask", label: "Question", hint: "What do you want to know?" },
  check: {
    send: "Check",
    label: "Claim",
    hint: "A statement to check, such as: The total is 13.80.",
  },
};

let mode = "ask";
/** Files from this computer, or those of the job whose id is `job`. */
let chosen = { files: [] };

function thumbnail(file) {
  const image = make("img", { src: URL.createObjectURL(file), alt: "" });
  image.onload = () => URL.revokeObjectURL(image.src);
  // Browsers do not draw a PDF, a TIFF or a HEIC here.
  image.onerror = () => (image.onload(), image.remove());
  return image;
}

function choose(
  files,
  job,
  folder = files.length > MOST_TOGETHER || files.some((f) => /\.pdf$/i.test(f.name)),
) {
  // What was typed before any file was chosen is meant for this one.
  if (chosen.files.length) {
    byId("options").value = byId("claim-question").value = "";
    byId("choices").open = byId("answered").open = false;
  }
  chosen = { files, job };
  const pictures = job ? [] : files.slice(0, MOST_TOGETHER).map(thumbnail);
  const names = files.length ? [make("b", {}, fileNames(files))] : [];
  byId("thumbnails").replaceChildren(...pictures, ...names);
  byId("invitation").textContent = files.length
    ? "Change"
    : "Drop or paste images or PDFs, or choose them";
  byId("together").hidden = files.length < 2;
  byId("folder").checked = folder;
  byId("error").textContent = "";
}

export function chooseFiles(files) {
  choose(files);
  byId("question").focus();
}

export const chooseFilesOf = (job) => choose(job.files, job.id, job.request.folder ?? true);

export const hasFiles = () => chosen.files.length > 0;

export function forgetFilesOf(id) {
  if (chosen.job === id) choose([]);
}

export function showAsk(shown) {
  const { send, label, hint } = WORDS[(mode = shown)];
  showFor(byId("ask"), mode);
  byId("send").textContent = send;
  Object.assign(byId("question"), { ariaLabel: label, placeholder: hint });
}

function fields(text) {
  const ifOpen = (id) => (byId(id).parentElement.open ? byId(id).value : "");
  if (mode === "check") return { claim: text, question: ifOpen("claim-question") };
  const options = ifOpen("options")
    .split("\n")
    .map((option) => option.trim());
  return { question: text, length: byId("length").value, options };
}

async function submit() {
  const { files, job: earlier } = chosen;
  const text = byId("question").value;
  if (!files.length) throw new Error("Choose an image or a PDF first.");
  if (!earlier) checkSize(files);
  const source = earlier ? { files_of: earlier } : { file: files };
  const folder = files.length > 1 && byId("folder").checked;
  byId("send").ariaDisabled = true;
  try {
    addAnswer(
      await call(
        "POST",
        mode === "ask" ? "/answer" : "/check",
        form({ ...source, ...fields(text), folder }),
      ),
    );
  } finally {
    byId("send").ariaDisabled = false;
  }
  if (byId("question").value === text) byId("question").value = "";
}

byId("ask").addEventListener("submit", attempt(byId("error"), submit));
keepTyped(byId("question"), byId("options"), byId("claim-question"), byId("length"));
for (const id of ["options", "claim-question"])
  byId(id).parentElement.open = Boolean(byId(id).value);
choose([]);
