// Files on their way to a job. They wait in the browser's database, so a reload loses none.

import { call, checkSize, form, patiently } from "./api.js";

/** Each has a `job`, a `name`, and its `file` or else the `error` with which it was refused. */
let entries = [];
/** By job, a promise that ends when no more is being sent. */
const sending = new Map();
const paused = (job) => localStorage.getItem(`paused ${job}`);
const OPENED = Date.now();
let changed = () => {};

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("moce", 1);
  request.onupgradeneeded = () => request.result.createObjectStore("uploads", { keyPath: "key" });
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

async function stored(work) {
  const transaction = (await database).transaction("uploads", "readwrite");
  const request = work(transaction.objectStore("uploads"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request?.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** A private window may refuse to store files. Then the browser asks before the page is left. */
const keep = (some) =>
  stored((store) => some.forEach((entry) => store.put({ ...entry, kept: true }))).then(
    () => some.forEach((entry) => (entry.kept = true)),
    () => {},
  );
addEventListener(
  "beforeunload",
  (event) => entries.some((e) => e.file && !e.kept) && event.preventDefault(),
);

export const waitingFor = (job) => entries.filter((entry) => entry.job === job && entry.file);
export const refusedFor = (job) => entries.filter((entry) => entry.job === job && entry.error);
export const isSending = (job) => sending.has(job);

export async function forget(some) {
  entries = entries.filter((entry) => !some.includes(entry));
  await stored((store) => some.forEach((entry) => store.delete(entry.key))).catch(() => {});
}

function sendAll(job) {
  if (!sending.has(job))
    sending.set(
      job,
      sendEach(job).finally(() => (sending.delete(job), changed(job))),
    );
}

async function sendEach(job) {
  for (let entry; !paused(job) && (entry = waitingFor(job)[0]);) {
    try {
      checkSize([entry.file]);
      await entry.file
        .slice(0, 1)
        .arrayBuffer()
        .catch(() => {
          throw new Error(
            `${entry.name} has been moved or changed since it was chosen. Add it again.`,
          );
        });
      const post = () => call("POST", `/${job}/files`, form({ file: entry.file }));
      if (await patiently(post, () => !paused(job))) await forget([entry]);
    } catch (error) {
      entry.error = error.message.includes(entry.name)
        ? error.message
        : `${entry.name}: ${error.message}`;
      entry.file = null;
      await keep([entry]);
    }
    changed(job);
  }
}

export async function upload(job, files) {
  const now = Date.now();
  const added = files.map((file, number) => ({
    key: [now, number, job],
    job,
    name: file.name,
    file,
  }));
  entries.push(...added);
  await keep(added);
  resume(job);
}

/** It ends once the file that is on its way has arrived, since that would start the job again. */
export async function pause(job) {
  localStorage.setItem(`paused ${job}`, "yes");
  await sending.get(job);
}

export function resume(job) {
  localStorage.removeItem(`paused ${job}`);
  sendAll(job);
}

export async function drop(job) {
  localStorage.removeItem(`paused ${job}`);
  await forget(entries.filter((entry) => entry.job === job));
}

/** `listener` is told the job of each file that has been sent or refused. */
export function onUpload(listener) {
  changed = listener;
}

/** Go on with what an earlier page left. */
export async function restore(jobs) {
  const all = await stored((store) => store.getAll()).catch(() => []);
  const left = all.filter(({ key: [added] }) => added < OPENED);
  entries.unshift(...left);
  const live = new Set(jobs.filter((job) => job.status !== "expired").map((job) => job.id));
  for (const job of new Set(left.map((entry) => entry.job))) {
    if (live.has(job)) sendAll(job);
    else await drop(job);
  }
}
