// Makes elements. What is passed as a child is a node or text, never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const byId = (id) => document.getElementById(id);

/** A dash for what was not measured. */
export const figure = (value, digits, unit) => (value == null ? "–" : `${value.toFixed(digits)}${unit}`);
export const words = (constant, prefix) => constant.slice(prefix.length).toLowerCase().replaceAll("_", " ");

/** Fills a definition list with rows of name, value and class. */
export const figures = (list, rows) =>
  list.replaceChildren(...rows.map(([name, value, kind = ""]) => html("div", {}, html("dt", {}, name), html("dd", { class: kind }, value))));
