// The values of an extraction, each at a place: {file, list, row, field}.

export const MEANINGS = {
  supported: "Confirmed by the page",
  unsupported: "Unconfirmed",
  conflict: "In conflict",
  corrected: "Corrected by you",
  confirmed: "Confirmed by you",
};

export const isDoubtful = (cell) => ["unsupported", "conflict"].includes(cell?.support);
export const isReviewed = (cell) => ["corrected", "confirmed"].includes(cell?.support);
export const keyOf = ({ file, list = null, row = 0, field }) =>
  JSON.stringify([file, list, row, field]);
export const listsOf = (job) => job.request.schema?.lists ?? [];
export const wordsOf = (name) => name.replaceAll("_", " ");

export function placeOf(key) {
  const [file, list, row, field] = JSON.parse(key);
  return list === null ? { file, field } : { file, list, row, field };
}

/** The columns of the documents, or of one of their lists. */
export function columnsOf(job, list) {
  if (list !== undefined) return listsOf(job).find(({ name }) => name === list).columns;
  const asked = Object.keys(job.request.fields).map((name) => ({ name, type: "text" }));
  return [...(job.request.schema?.fields ?? []), ...asked];
}

export function rowsOf(job, file, list) {
  const line = job.rows[file];
  if (list === undefined) return [line.fields];
  return list === listsOf(job)[0].name ? line.items : (own(line.lists, list) ?? []);
}

/** A field may have any name, such as "constructor". */
export const own = (cells, name) => (cells && Object.hasOwn(cells, name) ? cells[name] : undefined);
export const cellAt = (job, { file, list, row = 0, field }) =>
  own(rowsOf(job, file, list)[row], field);

/** Every place, in the order of reading: a file's fields, its lists, and then the next file. */
export function placesOf(job) {
  const lists = [undefined, ...listsOf(job).map(({ name }) => name)].map((list) => [
    list,
    columnsOf(job, list),
  ]);
  return job.rows.flatMap((_, file) =>
    lists.flatMap(([list, columns]) =>
      rowsOf(job, file, list).flatMap((_, row) =>
        columns.map(({ name }) => ({ file, list, row, field: name })),
      ),
    ),
  );
}

/** As the workbook shows it, and as it can be typed back. */
export function textOf(value, { type, role }) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value ?? "";
  const minimumFractionDigits = type === "number" && role !== "quantity" ? 2 : 0;
  return value.toLocaleString("en-US", {
    useGrouping: false,
    minimumFractionDigits,
    maximumFractionDigits: 12,
  });
}
