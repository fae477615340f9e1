// One page of a job's file, which can be turned and enlarged, with a place on it marked.

import { fetchFile } from "./api.js";
import { button, make } from "./dom.js";

const KEPT_PAGES = 8;
const LINE_HEIGHT = 21; // The pixels that a marked line of text is given on the screen.
const pages = new Map();

function pageImage(path) {
  if (!pages.has(path)) {
    const loading = fetchFile(path).then(({ data, headers }) => ({
      url: URL.createObjectURL(data),
      size: headers.get("Moce-Page-Size").split(" ").map(Number),
    }));
    pages.set(path, loading);
    loading.catch(() => pages.delete(path));
  }
  if (pages.size > KEPT_PAGES) {
    const [[oldest, loading]] = pages;
    pages.delete(oldest);
    loading.then(
      ({ url }) => URL.revokeObjectURL(url),
      () => {},
    );
  }
  return pages.get(path);
}

export class Viewer {
  #image = make("img");
  #mark = make("div", { className: "mark", hidden: true });
  #sheet = make("div", { className: "sheet" }, this.#image, this.#mark);
  #problem = make("p", { className: "problem", role: "alert" });
  #window = make(
    "div",
    { className: "window", tabIndex: 0, role: "group", "aria-label": "The page" },
    this.#sheet,
  );
  #number = make("span", { className: "page-number", "aria-live": "polite" });
  #back = this.#control("‹", "Previous page", () => this.turn(-1));
  #forward = this.#control("›", "Next page", () => this.turn(1));
  #shown = {};
  #size = [1, 1];

  element = make(
    "div",
    { className: "viewer" },
    make(
      "div",
      { className: "row tools" },
      this.#back,
      this.#number,
      this.#forward,
      this.#control("−", "Make smaller", () => this.#zoom(1 / 1.5)),
      this.#control("+", "Enlarge", () => this.#zoom(1.5)),
      this.#control("Fit", "Fit the page's width", () => this.#zoom(0)),
    ),
    this.#problem,
    this.#window,
  );

  /** `place` is a page and a box on it, in the units of the API. */
  async show(job, file, page, place) {
    const shown = (this.#shown = { job, file, page, place });
    const { name, pages: count } = job.files[file];
    const path = `/${job.id}/files/${file}/pages/${page}`;
    this.#number.textContent = `Page ${page} of ${count}`;
    this.#back.ariaDisabled = page <= 1;
    this.#forward.ariaDisabled = page >= count;
    // Another file's page must not stand beside a value, even for a moment.
    this.#sheet.hidden = this.#sheet.hidden || path !== this.#sheet.dataset.path;
    try {
      const { url, size } = await pageImage(path);
      if (shown !== this.#shown) return;
      Object.assign(this.#image, { src: url, alt: `Page ${page} of ${name}` });
      this.#size = size;
      this.#sheet.style.aspectRatio = size.join("/");
      this.#sheet.dataset.path = path;
      this.#sheet.hidden = false;
      this.#problem.textContent = "";
      this.#markPlace(place?.page === page ? place.box : null);
    } catch (error) {
      if (shown === this.#shown) this.#problem.textContent = error.message;
    }
  }

  turn(by) {
    const { job, file, page, place } = this.#shown;
    if (page + by >= 1 && page + by <= job.files[file].pages)
      this.show(job, file, page + by, place);
  }

  #control(text, label, onclick) {
    return button(text, onclick, { "aria-label": label, "data-repeats": "" });
  }

  #markPlace(box) {
    this.#mark.hidden = !box;
    this.#sheet.style.width = "100%";
    if (!box) return this.#window.scrollTo(0, 0);
    const [[left, top, right, bottom], [width, height]] = [box, this.#size];
    const shares = [top / height, 1 - right / width, 1 - bottom / height, left / width];
    this.#mark.style.inset = shares.map((share) => `${100 * share}%`).join(" ");
    const { clientWidth, clientHeight } = this.#window;
    const legible = Math.max(
      LINE_HEIGHT / Math.max(Math.min(bottom - top, right - left), 1),
      800 / Math.max(width, height),
    );
    const whole = Math.min(
      (0.92 * clientWidth) / (right - left),
      (0.8 * clientHeight) / (bottom - top),
    );
    const scale = Math.max(Math.min(legible, whole), clientWidth / width);
    this.#sheet.style.width = `${(100 * scale * width) / clientWidth}%`;
    // A value's label is mostly on its left, so more is shown there.
    const spare = clientWidth - (right - left) * scale;
    this.#window.scrollTo(left * scale - 0.85 * spare, ((top + bottom) * scale - clientHeight) / 2);
  }

  #zoom(factor) {
    const { clientWidth, clientHeight, scrollLeft, scrollTop } = this.#window;
    const before = this.#sheet.offsetWidth;
    const after = Math.min(Math.max(before * factor, clientWidth), 12 * clientWidth);
    this.#sheet.style.width = `${(100 * after) / clientWidth}%`;
    const keepCentre = (start, length) => ((start + length / 2) * after) / before - length / 2;
    this.#window.scrollTo(keepCentre(scrollLeft, clientWidth), keepCentre(scrollTop, clientHeight));
  }
}
