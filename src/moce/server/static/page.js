const element = (id) => document.getElementById(id);

const STAGES = new Map([
  ["queue", "Waiting"],
  ["pages", "Finding the page"],
  ["straightening", "Straightening"],
  ["panels", "Looking for charts"],
  ["glance", "Looking at the image"],
  ["router", "Choosing experts"],
  ["ocr", "Reading text"],
  ["detr", "Finding objects"],
  ["sam", "Outlining objects"],
  ["deplot", "Reading the chart"],
  ["grounding", "Checking the table"],
  ["answerer", "Asking the model"],
  ["planning", "Planning"],
  ["draft", "Writing the steps"],
]);

let images = [];
let request = null;

function thumbnail(file) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(file), alt: file.name });
  // Browsers do not draw a PDF, a TIFF or a HEIC here.
  image.onerror = () => {
    URL.revokeObjectURL(image.src);
    image.replaceWith(Object.assign(document.createElement("b"), { textContent: file.name }));
  };
  return image;
}

function choose(files) {
  images = [...files];
  for (const old of element("thumbnails").children) URL.revokeObjectURL(old.src);
  element("thumbnails").replaceChildren(...images.map(thumbnail));
  element("invitation").textContent = "Change the file";
  element("error").textContent = "";
  element("question").focus();
}

function showStage({ stage, ahead }) {
  const list = element("stages");
  let item = [...list.children].find((item) => item.dataset.stage === stage);
  if (!item) {
    item = list.appendChild(document.createElement("li"));
    item.dataset.stage = stage;
  }
  const text = ahead ? `Waiting behind ${ahead}` : (STAGES.get(stage) ?? `Running ${stage}`);
  if (item.textContent !== text) item.textContent = text;
  for (const other of list.children) other.classList.toggle("now", other === item);
}

async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

async function fetchView(question, signal) {
  if (!images.length) throw new Error("Choose an image first.");
  const body = new FormData();
  for (const file of images) body.append("image", file);
  body.append("question", question);
  body.append("length", element("length").value);
  if (element("options").parentElement.open) {
    for (const option of element("options").value.split("\n")) body.append("options", option.trim());
  }
  const key = element("key").value.trim();
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch("view", { method: "POST", body, headers, signal }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) {
    element("key").hidden = false;
    element("key").focus();
    throw new Error(key ? "That key is wrong." : "This server needs its key.");
  }
  if (!response.ok) {
    const failure = await response.json().catch(() => null);
    throw new Error(failure?.error?.message ?? `The server replied with status ${response.status}.`);
  }
  for await (const message of messages(response)) {
    if (message.error) throw new Error(message.error.message);
    if (message.html) return message.html;
    showStage(message);
  }
  throw new Error("The server stopped before it had answered.");
}

function setBusy(busy) {
  element("send").disabled = busy;
  element("stop").hidden = !busy;
  element("stages").replaceChildren();
}

element("ask").addEventListener("submit", async (event) => {
  event.preventDefault();
  const field = element("question");
  const question = field.value;
  request = new AbortController();
  element("error").textContent = "";
  setBusy(true);
  try {
    // The server has escaped every text in the view.
    element("answers").insertAdjacentHTML("afterbegin", await fetchView(question, request.signal));
    if (field.value === question) field.value = "";
    field.placeholder = "Ask something else about it";
    field.focus();
  } catch (error) {
    if (!request.signal.aborted) element("error").textContent = error.message;
  } finally {
    setBusy(false);
  }
});

element("stop").addEventListener("click", () => request.abort());

element("files").addEventListener("change", ({ target }) => {
  if (target.files.length) choose(target.files);
  target.value = "";
});

document.addEventListener("paste", (event) => {
  if (!event.clipboardData.files.length) return;
  event.preventDefault();
  choose(event.clipboardData.files);
});

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop" && event.dataTransfer.files.length) choose(event.dataTransfer.files);
  });
}
