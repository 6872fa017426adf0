// Numbers and names, as people read them.

export const grouped = (number) => number.toLocaleString("en");

export const counted = (number, noun, plural = `${noun}s`) =>
  `${grouped(number)} ${number === 1 ? noun : plural}`;

export const cut = (text, longest) =>
  text.length > longest ? `${text.slice(0, longest).replace(/[\ud800-\udbff]$/, "")}…` : text;

/** Only none is 0%, and only all is 100%. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** With three digits, and more if it takes those to tell it from the `other`. */
export function rounded(number, other = 0) {
  const more = Math.log10(Math.abs(number / (number - other))) || 0;
  const digits = Math.min(3 + Math.max(Number.isFinite(more) ? Math.floor(more) : 0, 0), 17);
  return String(Number(number.toPrecision(digits)));
}

/** As Python writes it, so that a download agrees with the embedding's file. */
export function spelled(number) {
  if (Number.isNaN(number)) return "";
  if (!Number.isFinite(number)) return number > 0 ? "inf" : "-inf";
  if (number === 0) return Object.is(number, -0) ? "-0" : "0";
  const isPlain = Math.abs(number) >= 1e-4 && Math.abs(number) < 1e16;
  return isPlain ? String(number) : number.toExponential().replace(/(e[-+])(\d)$/, "$10$2");
}

/** Cut short, but keeping the part where each first differs from the one most like it. */
export function shortened(names, longest) {
  return names.map((name) => {
    if (name.length <= longest) return name;
    let shared = 0;
    for (const other of names.filter((each) => each !== name)) {
      while (name.startsWith(other.slice(0, shared + 1)) && shared < other.length) shared++;
    }
    if (shared < longest - 4) return cut(name, longest);
    const third = Math.floor(longest / 3);
    return cut(name, third) + cut(name.slice(shared - third), 2 * third);
  });
}
