// The key: what each colour means, and the way to choose, hide or isolate a class.

import { button, byId, element, faint, line, nameOf, refill, swatch } from "dom";
import { reveal } from "map";
import { rowsWhere } from "rows";
import { choose, isClassShown, kept, SHOWING, showAll, state, update, watch } from "state";
import { counted, grouped, rounded } from "text";
import { content } from "unpacking";

const [FIRST_LISTED, FEWEST_FILTERED] = [100, 20];

const filter = byId("class-filter");
const novelRows = content.novel && rowsWhere((row) => content.novel[row]);
let mostListed = FIRST_LISTED;

function entry({ id, name, mark, count, isShown, setShown, isAlone, showAlone, rows }) {
  const box = element("input", {
    type: "checkbox",
    name: `show ${id}`,
    checked: isShown,
    title: "Show it",
    onchange: () => setShown(!isShown),
  });
  box.setAttribute("aria-label", `Show ${name}`);
  const chooseIt = (event) => {
    if (!isShown) setShown(true);
    choose(rows(), kept(event));
    reveal(state.chosen);
  };
  const only = button(
    "link only",
    `only ${id}`,
    isAlone ? showAll : showAlone,
    isAlone ? "all" : "only",
  );
  only.setAttribute("aria-label", isAlone ? "Show all" : `Show only ${name}`);
  return element(
    "div",
    { className: "entry" },
    box,
    button("plain line class", `choose ${id}`, chooseIt, line(mark, name, grouped(count))),
    only,
  );
}

function classEntry({ code, name, color, count }) {
  const { coloring, hidden } = state;
  return entry({
    id: code,
    name,
    count,
    mark: swatch(color, coloring.column.isPredicted),
    isShown: isClassShown(code),
    setShown(isShown) {
      const codes = new Set(hidden.codes);
      codes[isShown === hidden.alone ? "add" : "delete"](code);
      update({ hidden: { ...hidden, codes } });
    },
    isAlone: hidden.alone && hidden.codes.size === 1 && hidden.codes.has(code),
    showAlone: () => update({ hidden: { codes: new Set([code]), alone: true } }),
    rows: () => rowsWhere((row) => coloring.codes[row] === code),
  });
}

function novelEntry() {
  return entry({
    id: "novel",
    name: "novel",
    count: novelRows.length,
    mark: element("b", {}, "×"),
    isShown: state.novelty !== "familiar",
    setShown: (isShown) => update({ novelty: isShown ? "all" : "familiar" }),
    isAlone: state.novelty === "novel",
    showAlone: () => update({ novelty: "novel" }),
    rows: () => novelRows,
  });
}

function scaleBar({ low, high, least, most }) {
  const ends = [
    `${least < low ? "≤ " : ""}${rounded(low, high)}`,
    `${most > high ? "≥ " : ""}${rounded(high, low)}`,
  ];
  const background =
    high > low ? `linear-gradient(to right, ${content.shades})` : content.shades[0];
  return element(
    "div",
    {},
    element("div", { className: "bar", style: `background: ${background}` }),
    element("div", { className: "ends" }, ...ends.map((end) => element("span", {}, end))),
  );
}

function showKey() {
  const { column, listed, scale } = state.coloring;
  const wanted = filter.value.trim().toLowerCase();
  const found = listed.filter(({ name }) => name.toLowerCase().includes(wanted));
  const rest = found.length - mostListed;
  const listMore = () => {
    mostListed += 4 * FIRST_LISTED;
    showKey();
  };
  const isAllShown = !state.hidden.alone && !state.hidden.codes.size && state.novelty === "all";
  byId("show-all").setAttribute("aria-disabled", isAllShown);
  byId("show-all").hidden = !listed.length && !novelRows?.length;
  filter.hidden = listed.length < FEWEST_FILTERED;
  refill(byId("key-title"), column && nameOf(column));
  refill(
    byId("legend"),
    column?.isPredicted &&
      faint("Guessed from each row's nearest on the old map, and drawn as rings."),
    scale && scaleBar(scale),
    ...found.slice(0, mostListed).map(classEntry),
    rest > 0 &&
      button(
        "link",
        "more",
        listMore,
        `Show more of the other ${counted(rest, "class", "classes")}`,
      ),
    novelRows?.length > 0 && novelEntry(),
    state.view.backdrop &&
      faint(swatch("#d9dbe0"), ` the old map's ${counted(state.view.backdrop[0].length, "row")}`),
  );
}

watch(["coloring"], () => {
  filter.value = "";
  mostListed = FIRST_LISTED;
});
watch(SHOWING, showKey);
filter.oninput = showKey;
byId("show-all").onclick = showAll;
