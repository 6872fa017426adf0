// The page's content, as `packing.py` packed it.

import { byId } from "dom";

const NO_NUMBER = 255;
const POWERS_OF_TEN = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

async function inflate(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const blobs = await Promise.all(byId("blobs").textContent.split("\n").map(inflate));

function joined(planes) {
  const bytes = new Uint8Array(planes.length * blobs[planes[0]].length);
  planes.forEach((plane, offset) => {
    const own = blobs[plane];
    for (let place = 0; place < own.length; place++)
      bytes[place * planes.length + offset] = own[place];
  });
  return bytes.buffer;
}

const READERS = {
  $json: (blob) => JSON.parse(new TextDecoder().decode(blobs[blob])),
  $doubles: (planes) => new Float64Array(joined(planes)),
  $naturals(planes) {
    const Kind = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[planes.length];
    if (Kind) return new Kind(joined(planes));
    const halves = new Uint32Array(joined(planes));
    return new Float64Array(halves.length / 2).map(
      (_, n) => halves[2 * n] + 2 ** 32 * halves[2 * n + 1],
    );
  },
  $decimals([signed, decimals]) {
    const numbers = new Float64Array(signed.length);
    for (let place = 0; place < numbers.length; place++) {
      const digits = Math.floor(signed[place] / 2);
      const size = decimals[place] === NO_NUMBER ? NaN : digits / POWERS_OF_TEN[decimals[place]];
      numbers[place] = signed[place] > 2 * digits ? -size : size;
    }
    return numbers;
  },
};

// What is named twice, as a coordinate is by a view and by the table, is read once.
const known = new Map();

function unpack(value) {
  if (Array.isArray(value)) return value.map(unpack);
  if (value === null || typeof value !== "object") return value;
  const parts = Object.entries(value);
  const read = READERS[parts[0][0]];
  if (!read) return Object.fromEntries(parts.map(([name, part]) => [name, unpack(part)]));
  const key = JSON.stringify(value);
  if (!known.has(key)) known.set(key, read(unpack(parts[0][1])));
  return known.get(key);
}

export const content = unpack(JSON.parse(byId("content").textContent));

blobs.length = 0;
byId("blobs").remove();
