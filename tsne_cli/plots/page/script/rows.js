// Lists of rows.

import { content } from "unpacking";

export const NO_ROWS = new Uint32Array();
export const allRows = new Uint32Array(content.rows).map((_, row) => row);

export function rowsWhere(test, among = allRows) {
  const found = new Uint32Array(among.length);
  let count = 0;
  for (let place = 0; place < among.length; place++) {
    if (test(among[place])) found[count++] = among[place];
  }
  return found.slice(0, count);
}

export function maskOf(...lists) {
  const mask = new Uint8Array(content.rows);
  for (const rows of lists) for (let place = 0; place < rows.length; place++) mask[rows[place]] = 1;
  return mask;
}

/** In one random order, the same each time. Any start of it is a fair sample. */
export const shuffled = allRows.slice();
for (let place = shuffled.length - 1, seed = 1; place > 0; place--) {
  seed = (seed * 48271) % 2147483647;
  const other = seed % (place + 1);
  const row = shuffled[other];
  shuffled[other] = shuffled[place];
  shuffled[place] = row;
}
