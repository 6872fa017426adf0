// Rows as a CSV file, with the cells as they were typed.

import { table } from "columns";
import { element } from "dom";

const quoted = (cell) => (/["\r\n,]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);

let href = null;

export function download(rows) {
  const columns = table.filter((column) => column.heading !== null);
  const heading = columns.map((column) => quoted(column.heading)).join();
  const lines = Array.from(rows, (row) =>
    columns.map((column) => quoted(column.inert(row))).join(),
  );
  URL.revokeObjectURL(href);
  href = URL.createObjectURL(
    new Blob([heading, "\n", lines.join("\n"), "\n"], { type: "text/csv" }),
  );
  element("a", { href, download: "chosen.tsne.csv" }).click();
}
