// The menus of views and colours.

import { variables } from "columns";
import { byId } from "dom";
import { colorBy, state, update, watch } from "state";
import { content } from "unpacking";

/** The menu always follows the state, whatever changed that. */
function offer(part, choices, titleOf, current, pick) {
  const menu = byId(part);
  for (const choice of choices) menu.add(new Option(titleOf(choice)));
  menu.parentElement.hidden = choices.length < 2;
  menu.onchange = () => pick(choices[menu.selectedIndex]);
  watch([part], () => {
    menu.selectedIndex = choices.indexOf(current());
  });
}

offer(
  "view",
  content.views,
  (view) => view.title,
  () => state.view,
  (view) => update({ view }),
);
offer(
  "coloring",
  [undefined, ...variables],
  (column) => (column ? `${column.name}${column.isPredicted ? " (predicted)" : ""}` : "nothing"),
  () => state.coloring.column,
  colorBy,
);
