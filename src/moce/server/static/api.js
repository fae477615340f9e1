// Talking to the server: this browser's secret, the server's key, and failures in plain words.

import { byId, make, megabytes, write } from "./dom.js";

const LOST = "The server cannot be reached. Check that moce serve is still running";
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

export class Failure extends Error {
  /** `status` is 0 if no reply came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

function secret() {
  if (!localStorage.getItem("client")) {
    const bytes = crypto.getRandomValues(new Uint8Array(24));
    localStorage.setItem(
      "client",
      Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""),
    );
  }
  return localStorage.getItem("client");
}

let keyWanted = null;

function askForKey(wrong) {
  keyWanted ??= new Promise((resolve) => {
    byId("key-reason").textContent = wrong
      ? "That key is wrong. Give it again"
      : "This server needs its key";
    byId("unlock").hidden = false;
    byId("key").select();
    byId("unlock").onsubmit = (event) => {
      event.preventDefault();
      // A header cannot carry other characters, and a key that has them is wrong anyway.
      sessionStorage.setItem(
        "key",
        byId("key")
          .value.trim()
          .replace(/[^ -~]/g, "?"),
      );
      byId("unlock").hidden = true;
      keyWanted = null;
      resolve();
    };
  });
  return keyWanted;
}

async function send(method, path, body) {
  const key = sessionStorage.getItem("key");
  const json = body && !(body instanceof FormData);
  const headers = {
    "Moce-Client": secret(),
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(json && { "Content-Type": "application/json" }),
  };
  let response, data;
  try {
    response = await fetch(`v1/jobs${path}`, {
      method,
      headers,
      body: json ? JSON.stringify(body) : body,
    });
    data = await response.blob();
  } catch {
    throw new Failure(`${LOST}, and try again.`, 0);
  }
  write(byId("offline"), "");
  if (response.ok) return { data, headers: response.headers };
  if (response.status === 401) {
    if (key === sessionStorage.getItem("key")) await askForKey(key);
    return send(method, path, body);
  }
  const message = await data
    .text()
    .then((text) => JSON.parse(text).error.message)
    .catch(() => null);
  // Any other reply is a proxy's, which answers for a server that it has lost.
  if (!message && response.status >= 500) throw new Failure(`${LOST}, and try again.`, 0);
  throw new Failure(
    message ?? `The server replied with status ${response.status}.`,
    response.status,
  );
}

export const fetchFile = (path) => send("GET", path);

export async function call(method, path, body) {
  const text = await (await send(method, path, body)).data.text();
  return text ? JSON.parse(text) : null;
}

/** Do `work` again for as long as the server is busy or lost, and it is still `wanted`. */
export async function patiently(work, wanted = () => true) {
  while (wanted()) {
    try {
      return await work();
    } catch (error) {
      if (![0, 429].includes(error.status)) throw error;
      if (!error.status) write(byId("offline"), `${LOST}. This page keeps trying.`);
      await pause(1);
    }
  }
}

/** Give a job to `show` again and again, until it has ended or is no longer `wanted`. */
export async function follow(id, show, wanted) {
  for (let wait = 0.05; ; wait = Math.min(wait * 1.5, 0.7)) {
    const asked = performance.now();
    const job = await patiently(() => call("GET", `/${id}`), wanted);
    if (!wanted()) return;
    show(job);
    if (job.status !== "running") return;
    // A large job is asked for less often, so that the server spends its time on reading.
    await pause(Math.max(wait, Math.min((performance.now() - asked) / 200, 5)));
  }
}

export async function download(path, name) {
  const { data, headers } = await fetchFile(path);
  const href = URL.createObjectURL(data);
  make("a", { href, download: name ?? headers.get("Content-Disposition").split('"')[1] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A list stands for a field that is repeated. */
export function form(fields) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) body.append(name, value);
  }
  return body;
}

let largest = Infinity;

/** This browser's jobs, the latest first. */
export async function listJobs() {
  const { jobs, body_bytes, used_bytes, store_bytes, days, lasting } = await patiently(() =>
    call("GET", ""),
  );
  largest = body_bytes;
  byId("storage").textContent =
    `Your files and results are shown only to this browser. The server keeps each job for ${days} days after its ` +
    `last change${lasting ? "" : ", or until the server stops"}. It has used ${megabytes(used_bytes)} of ${megabytes(store_bytes)}.`;
  return jobs;
}

/** A browser that is refused midway through an upload reports only a lost connection. */
export function checkSize(files) {
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (size + 2000 * files.length <= largest) return;
  const [subject, remedy] =
    files.length > 1
      ? [
          `These ${files.length} files are`,
          "Choose fewer, or add them under Extract and ask about them there",
        ]
      : [`${files[0].name} is`, "Save it smaller, split it"];
  throw new Failure(
    `${subject} ${megabytes(size)}, and this server takes ${megabytes(largest)} at a time. ` +
      `${remedy}, or start moce serve with --max-body ${Math.ceil(size / 1e6) + 1}.`,
    413,
  );
}
