// Building the page's parts. Users' text goes in as text nodes only, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const faint = (...children) => element("p", { className: "faint" }, ...children);

/** Its `name` tells it from the other buttons of its part of the page, for `refill`. */
export const button = (className, name, onclick, ...children) =>
  element("button", { className, name, onclick }, ...children);

export const swatch = (color, isPredicted) =>
  element("i", {
    className: isPredicted ? "swatch predicted" : "swatch",
    style: `color: ${color}`,
  });

export const nameOf = (column) =>
  element(
    "span",
    {},
    element("bdi", {}, column.name),
    column.isPredicted && element("span", { className: "tag" }, "predicted"),
  );

/** A name, and a figure at the end of its line. */
export const line = (mark, name, figure) =>
  element(
    "span",
    { className: "line" },
    mark,
    element("bdi", {}, name),
    element("span", { className: "number" }, figure),
  );

/** The keyboard's focus stays on the control of the same name, or else on the part itself. */
export function refill(part, ...children) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  part.replaceChildren(...children.filter(Boolean));
  if (!focused) return;
  part.tabIndex = -1;
  const heir = [...part.querySelectorAll("[name]")].find((each) => each.name === focused.name);
  (heir ?? part).focus({ preventScroll: true });
}
