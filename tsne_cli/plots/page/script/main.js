// Starts the page's parts, or says why it cannot.

import { byId, element } from "dom";
import { counted } from "text";

async function start() {
  const { content } = await import("unpacking");
  await Promise.all(
    ["menus", "key", "search", "choice", "row", "gestures"].map((part) => import(part)),
  );
  const { choose, state, update } = await import("state");

  const notes = content.leftOut.map((each) => `This page leaves out ${each}.`);
  if (!notes.length && !content.features)
    notes.push("This page holds no features. A page from tsne explain does.");
  byId("left-out").append(...notes.map((note) => element("p", {}, note)));
  byId("size").textContent = counted(content.rows, "row");
  addEventListener("keydown", ({ key, target }) => {
    if (key !== "Escape" || target.matches("input[type=search], select")) return;
    if (state.row === null) choose([]);
    else update({ row: null });
  });
  (await import("map")).drawNow();
}

try {
  await start();
  byId("status").hidden = true;
  document.body.dataset.ready = true;
} catch (error) {
  byId("status").textContent = `The map cannot be shown. ${error.message}`;
  throw error;
}
