// Finding rows by their cells: those that equal the text or, if none do, those that contain it.

import { colorings, table, variables } from "columns";
import { button, byId, element, faint, line, refill } from "dom";
import { reveal } from "map";
import { maskOf, rowsWhere } from "rows";
import { choose, kept, state, watch } from "state";
import { counted, cut, grouped } from "text";

const [MOST_LISTED, LONGEST_HIT] = [8, 60];
const PAUSE = 200;

const [input, menu] = [byId("search"), byId("searched")];
const everywhere = [...table.filter((column) => !column.isAxis), ...colorings];
const folded = new WeakMap();
let timer;

function foldedTexts(texts) {
  if (!folded.has(texts))
    folded.set(
      texts,
      texts.map((text) => text.trim().toLowerCase()),
    );
  return folded.get(texts);
}

function rowsMatching(column, wanted, isExact) {
  const { numbers, texts, codes } = column.cells;
  const number = Number(wanted);
  if (numbers) return isExact ? rowsWhere((row) => numbers[row] === number) : [];
  const matches = foldedTexts(texts).map((text) =>
    isExact ? text === wanted : text.includes(wanted),
  );
  return matches.includes(true) ? rowsWhere((row) => matches[codes[row]]) : [];
}

/** Hidden rows count too, or hiding a class would change what a text means. */
function find(wanted, columns) {
  const [exact, partial] = [true, false].map(
    (isExact) => () =>
      columns
        .map((column) => ({ column, rows: rowsMatching(column, wanted, isExact) }))
        .filter(({ rows }) => rows.length),
  );
  const found = exact();
  // A colouring may stand for the column of its name.
  return (found.length ? found : partial()).filter(
    ({ column }, place, all) => all.findIndex((each) => each.column.name === column.name) === place,
  );
}

/** The first few distinct cells, each with its rows. */
function hitsOf(found) {
  const hits = [];
  for (const { column, rows } of found) {
    const own = new Map();
    for (const row of rows) {
      const text = column.text(row);
      if (!own.has(text) && hits.length + own.size < MOST_LISTED) own.set(text, []);
      own.get(text)?.push(row);
    }
    hits.push(...Array.from(own, ([text, own]) => ({ column, text, rows: own })));
  }
  return hits;
}

function excerpt(text, wanted) {
  const start =
    text.length > LONGEST_HIT ? text.toLowerCase().indexOf(wanted) - LONGEST_HIT / 3 : 0;
  return cut(start > 0 ? `…${text.slice(start)}` : text, LONGEST_HIT);
}

function pick(rows, search) {
  choose(rows, search.earlier, search);
  reveal(state.chosen);
}

function searchNow() {
  clearTimeout(timer);
  const wanted = input.value.trim().toLowerCase();
  const earlier = state.search?.earlier ?? kept();
  if (!wanted) return state.search && choose(earlier);
  const held = variables[menu.selectedIndex - 1];
  const found = find(
    wanted,
    held
      ? [...new Set([...everywhere.filter(({ name }) => name === held.name), held])]
      : everywhere,
  );
  const isFound = maskOf(...found.map(({ rows }) => rows));
  const rows = rowsWhere((row) => isFound[row]);
  pick(rows, {
    wanted,
    earlier,
    rows,
    hits: hitsOf(found),
    columns: found.map(({ column }) => column),
  });
}

watch(["search"], () => {
  const { search } = state;
  if (!search) {
    clearTimeout(timer);
    input.value = "";
    return refill(byId("hits"));
  }
  const lines = search.hits.map(({ column, text, rows }, place) => {
    const where = element("span", { className: "faint" }, cut(column.name, 16));
    return button(
      "plain line",
      `hit ${place}`,
      () => pick(rows, search),
      line(where, excerpt(text, search.wanted), grouped(rows.length)),
    );
  });
  const isFull = search.hits.length === MOST_LISTED;
  const summary = search.rows.length
    ? `Found ${counted(search.rows.length, "row")}${isFull ? ". The first hits:" : ""}`
    : "Found nothing";
  refill(byId("hits"), faint(summary), ...lines);
});

// With Add on, the next text adds to what this one found.
watch(["isAdding"], () => {
  if (state.search && state.isAdding) choose(state.picked);
});

for (const name of ["anywhere", ...variables.map((column) => column.name)])
  menu.add(new Option(name));
menu.onchange = searchNow;
input.oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(searchNow, PAUSE);
};
input.onkeydown = (event) => {
  if (event.key !== "Enter") return;
  searchNow();
  if (state.isAdding) choose(state.picked);
};
