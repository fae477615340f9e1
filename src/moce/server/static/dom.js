// Making elements. A text is only ever set as text.

export const byId = (id) => document.getElementById(id);

/** Names with a hyphen, and `role`, are attributes. The others are properties. */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name === "role" || name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...children.filter(Boolean));
  return element;
}

/** The second click of a double click does nothing, whatever has come to lie under it. */
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button:not([data-repeats])")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

export const button = (text, onclick, more = {}) =>
  make("button", { type: "button", onclick, ...more }, text);

/** A live region speaks whenever it is written to, so the same text is not written again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Tell a screen reader. */
export function say(text) {
  byId("said").textContent = text;
}

/** A handler that runs one at a time, and shows its failure in `place`. */
export function attempt(place, work) {
  let busy = false;
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (busy) return;
    busy = true;
    place.textContent = "";
    try {
      await work(event);
    } catch (error) {
      place.textContent = error.message;
    } finally {
      busy = false;
    }
  };
}

/** Show those elements under `root` that are meant for `mode`. */
export function showFor(root, mode) {
  for (const element of root.querySelectorAll("[data-for]"))
    element.hidden = element.dataset.for !== mode;
}

/** Fields keep what was typed into them when the page is loaded again. */
export function keepTyped(...fields) {
  for (const field of fields) field.value = sessionStorage.getItem(field.id) ?? field.value;
  addEventListener("pagehide", () =>
    fields.forEach((field) => sessionStorage.setItem(field.id, field.value)),
  );
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const megabytes = (bytes) => `${Math.ceil(bytes / 1e5) / 10} MB`;
export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

export function fileNames(files) {
  if (!files.length) return "No files";
  return files[0].name + (files.length > 1 ? ` and ${files.length - 1} more` : "");
}
