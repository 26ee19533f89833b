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

/** Whether a key is meant for a field, and so is no shortcut. */
export const isTyping = ({ target }) => target.matches("input:not([type=checkbox]), textarea, select");

/** Of a JPEG file in base 64. */
export const bitmap = (jpeg) => createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (c) => c.charCodeAt(0))]));

/** As 1:02:03.4, without the hours where there are none. */
export function clock(time_s, digits = 0) {
  const steps = Math.round(Math.abs(time_s) * 10 ** digits), whole = Math.floor(steps / 10 ** digits), two = (number) => String(number).padStart(2, "0");
  const minutes = whole >= 3600 ? `${Math.floor(whole / 3600)}:${two(Math.floor(whole / 60) % 60)}` : Math.floor(whole / 60);
  return `${time_s < 0 && steps ? "−" : ""}${minutes}:${two(whole % 60)}${digits ? `.${String(steps % 10 ** digits).padStart(digits, "0")}` : ""}`;
}

/** A flight variable's value, with about four digits that count. */
export const reading = (value) => (value == null ? "–" : String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4))));
