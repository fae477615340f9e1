// Files that are chosen, dropped or pasted, and folders of them.

const named = (file, name) => new File([file], name, { type: file.type });
const isSystem = ({ name }) =>
  name.split("/").some((part) => part.startsWith(".") || part === "__MACOSX");
const inOrder = (files) =>
  files.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));

async function* walk(entry) {
  if (entry.isFile) {
    yield named(await new Promise((...settle) => entry.file(...settle)), entry.fullPath.slice(1));
    return;
  }
  const reader = entry.createReader();
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
    for (const child of some) yield* walk(child);
  }
}

/** A folder's files go by their paths within it. Hidden ones are the system's. */
function ofFolders(files) {
  const tops = new Set(files.map((file) => file.name.split("/")[0]));
  const within =
    tops.size > 1 ? files : files.map((file) => named(file, file.name.replace(/^.*?\//, "")));
  return inOrder(within.filter((file) => !isSystem(file)));
}

async function dropped({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return [...files];
  const found = [];
  for (const entry of entries) for await (const file of walk(entry)) found.push(file);
  return ofFolders(found);
}

/** `take` gets the files, however they came. */
export function onFiles(inputs, take) {
  for (const input of inputs) {
    input.addEventListener("change", () => {
      const files = [...input.files];
      input.value = "";
      if (!files.length) return;
      take(
        input.webkitdirectory
          ? ofFolders(files.map((file) => named(file, file.webkitRelativePath)))
          : files,
      );
    });
  }
  document.addEventListener("paste", (event) => {
    if (!event.clipboardData.files.length) return;
    event.preventDefault();
    take([...event.clipboardData.files]);
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, async (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name === "drop") take(await dropped(event.dataTransfer));
    });
  }
}
