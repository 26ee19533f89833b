// Draws, names, moves and deletes areas on a DisplayBoard. Each change goes to the server at once, which has the last word.
//
// An area has `points` in its display's unit: a rectangle's two opposite corners, a polygon's corners, or a circle's
// centre and a point on its rim. A change is { was, area }: `was` names the area that it replaces, and no `area` deletes.

import { html, isTyping, svg } from "./draw.js";

const SHAPES = ["rectangle", "circle", "polygon"];
const SLIP_PX = 4, HANDLE_PX = 4.5, CLOSING_PX = 9, LABEL_PX = 12.5, LETTER_PX = 7; // of the page
const HINTS = {
  rectangle: "Drag from one corner to the opposite one.",
  circle: "Drag from the centre outwards.",
  polygon: "Click each corner, and then the first again or Enter. Esc gives up.",
};
const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);

/** The least and the greatest coordinate on each axis. */
function bounds({ shape, points }) {
  if (shape === "circle") return points[0].map((middle) => [middle - distance(...points), middle + distance(...points)]);
  return [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))));
}

function outline(area, attributes) {
  const { shape, points } = area, [[left, right], [top, bottom]] = bounds(area);
  if (shape === "circle") return svg("circle", { cx: points[0][0], cy: points[0][1], r: distance(...points), ...attributes });
  if (shape === "polygon") return svg("polygon", { points: points.join(" "), ...attributes });
  return svg("rect", { x: left, y: top, width: right - left, height: bottom - top, ...attributes });
}

/** As far as it stays on the display. */
function moved(area, from, to, size) {
  const shift = bounds(area).map(([low, high], axis) => Math.trunc(Math.max(Math.min(-low, 0), Math.min(to[axis] - from[axis], Math.max(size[axis] - high, 0)))));
  return { ...area, points: area.points.map((point) => point.map((value, axis) => value + shift[axis])) };
}

/** With one of its points put elsewhere. A circle grows only as far as the display's edge. */
function reshaped(area, index, to, size) {
  if (area.shape !== "circle") return { ...area, points: area.points.with(index, to) };
  const [centre] = area.points, room = Math.min(...centre, size[0] - centre[0], size[1] - centre[1]);
  return { ...area, points: [centre, [centre[0] + Math.round(Math.min(distance(centre, to), room)), centre[1]]] };
}

export class AreaEditor {
  #areas = []; #undo = []; #serial = 0; #refusal = null; #saving = "";
  #tool = null; #selected = null; #draft = null; // the draft is being drawn or dragged, and hides the area of its name
  #board; #send; #parts;

  /** `send` takes a change, to which the server answers with `update`. */
  constructor(panel, board, send) {
    [this.#board, this.#send] = [board, send];
    const field = (label, placeholder) => html("input", { "aria-label": label, placeholder, autocomplete: "off" });
    const parts = (this.#parts = {
      tools: SHAPES.map((shape) => html("button", { value: shape, title: "Draw an area" }, shape[0].toUpperCase() + shape.slice(1))),
      undo: html("button", { title: "Undo the last change (Ctrl+Z)", "aria-label": "Undo" }, "↶"),
      name: field("Area's name", "Name"), groups: field("Area's groups", "Groups, with commas between them"),
      remove: html("button", { type: "button" }, "Delete"), list: html("div", { class: "area-list" }),
      hint: html("p", { class: "quiet hint" }), failure: html("p", { class: "bad", role: "alert" }),
    });
    parts.form = html("form", {}, html("div", { class: "line" }, parts.name, parts.remove), html("div", { class: "line" }, parts.groups, html("button", {}, "Save")));
    panel.append(html("div", { class: "line tools" }, ...parts.tools, parts.undo), parts.list, parts.form, parts.failure, parts.hint);

    for (const button of parts.tools) button.onclick = () => this.#take(this.#tool === button.value ? null : button.value);
    parts.undo.onclick = () => this.#takeBack();
    parts.remove.onclick = () => this.#change(this.#selected, null);
    parts.form.onchange = () => this.#rename();
    parts.form.onsubmit = (event) => {
      event.preventDefault();
      this.#rename();
      document.activeElement.blur();
    };
    board.addEventListener("fit", () => this.#draw());
    addEventListener("keydown", (event) => this.#key(event));
  }

  /** The server's areas. `refusal` says why none can be changed, and `failure` why this page's last change was not made. */
  update({ areas, refusal, saving, serial }, failure) {
    if (!failure && (serial ?? Infinity) < this.#serial) return; // it would undo a change that is still on its way
    [this.#areas, this.#refusal, this.#saving] = [areas, refusal, saving];
    if (failure) this.#selected = this.#undo.pop()?.area?.name ?? null;
    this.#parts.failure.textContent = failure ?? "";
    this.#draw();
    if (failure) this.#fillForm();
  }

  #named(name) {
    return this.#areas.find((area) => area.name === name);
  }

  #change(was, area, undoable = true) {
    if (undoable) this.#undo.push({ was: area?.name ?? null, area: this.#named(was) ?? null });
    this.#areas = [...this.#areas.filter(({ name }) => name !== was), ...(area ? [area] : [])];
    this.#send({ was, area, serial: ++this.#serial });
    this.#draft = null;
    this.#select(area?.name ?? null);
  }

  #takeBack() {
    const last = this.#undo.pop();
    if (last) this.#change(last.was, last.area, false);
  }

  #rename() {
    const tidy = (text) => text.normalize().trim().replace(/\s+/g, " "); // as the server will
    const area = this.#named(this.#selected), name = tidy(this.#parts.name.value), groups = this.#parts.groups.value.split(",").map(tidy).filter(Boolean);
    if (area && JSON.stringify([name, groups]) !== JSON.stringify([area.name, area.groups])) this.#change(area.name, { ...area, name, groups });
  }

  #select(name) {
    this.#selected = name;
    this.#draw();
    this.#fillForm();
  }

  #fillForm() {
    const area = this.#named(this.#selected);
    [this.#parts.name.value, this.#parts.groups.value] = [area?.name ?? "", area?.groups.join(", ") ?? ""];
  }

  #take(tool) {
    [this.#tool, this.#draft] = [tool, null];
    document.activeElement.blur();
    this.#select(null);
  }

  #key(event) {
    if (isTyping(event) || this.#refusal) return;
    if (event.key === "Escape") this.#take(null);
    else if (event.key === "Enter" && this.#tool === "polygon" && this.#draft?.points.length > 3) this.#closePolygon();
    else if (["Delete", "Backspace"].includes(event.key) && this.#selected) this.#change(this.#selected, null);
    else if (event.key === "z" && (event.ctrlKey || event.metaKey)) this.#takeBack();
  }

  #add(draft) {
    let number = 1;
    while (this.#areas.some(({ name }) => name.toLowerCase() === `area ${number}`)) number++;
    this.#tool = null;
    this.#change(null, { ...draft, name: `area ${number}` });
    this.#parts.name.select();
    this.#parts.name.focus();
  }

  /** Its last point only follows the pointer. */
  #closePolygon() {
    this.#add({ ...this.#draft, points: this.#draft.points.slice(0, -1) });
  }

  #press(view, event) {
    if (event.button !== 0 || this.#refusal) return;
    event.preventDefault();
    document.activeElement.blur(); // which saves a name that was being typed
    const from = view.place(event), { name, handle } = event.target.dataset;
    const fresh = { name: null, groups: [], display: view.id, shape: this.#tool, points: [from, from] };
    if (this.#tool === "polygon") return this.#addCorner(view, fresh);
    if (this.#tool) return this.#drag(view, from, (to) => reshaped(fresh, 1, to, view.size), (area) => this.#add(area));
    const area = this.#named(handle ? this.#selected : name);
    this.#select(area?.name ?? null);
    const dragged = (to) => (handle ? reshaped(area, Number(handle), to, view.size) : moved(area, from, to, view.size));
    if (area) this.#drag(view, from, dragged, (changed) => this.#change(area.name, changed));
  }

  #addCorner(view, fresh) {
    const [point] = fresh.points, near = (other) => distance(point, other) < CLOSING_PX * view.scale;
    const corners = this.#draft?.display === view.id ? this.#draft.points.slice(0, -1) : [];
    if (!corners.length || !(near(corners[0]) || near(corners.at(-1)))) this.#draft = { ...fresh, points: [...corners, point, point] };
    else if (corners.length >= 3) return this.#closePolygon();
    view.svg.onpointermove = (event) => {
      if (this.#tool !== "polygon" || this.#draft?.display !== view.id) return;
      this.#draft = reshaped(this.#draft, -1, view.place(event), view.size);
      this.#drawOn(view);
    };
    this.#draw();
  }

  /** A press that hardly moves changes nothing. */
  #drag(view, from, shapeAt, finish) {
    const listening = new AbortController(), options = { signal: listening.signal };
    addEventListener("pointermove", (event) => {
      const to = view.place(event);
      if (this.#draft || distance(from, to) > SLIP_PX * view.scale) this.#draft = shapeAt(to);
      this.#drawOn(view);
    }, options);
    addEventListener("pointerup", () => {
      listening.abort();
      if (this.#draft) finish(this.#draft);
    }, options);
    addEventListener("pointercancel", () => this.#take(null) ?? listening.abort(), options);
  }

  #drawOn(view) {
    const draft = this.#draft?.display === view.id ? [this.#draft] : [], size = (area) => bounds(area).reduce((all, [low, high]) => all * (high - low), 1);
    const areas = this.#areas.filter(({ display, name }) => display === view.id && name !== draft[0]?.name);
    const drawn = (area) => {
      const chosen = area.name === this.#selected || area === draft[0], [[left, right], [top]] = bounds(area), inset = area.shape === "rectangle" ? 1 : -1;
      const letters = Math.floor((right - left) / view.scale / LETTER_PX), name = area.name ?? "";
      const text = name.length <= letters || chosen ? name : letters > 2 ? `${name.slice(0, letters - 1)}…` : "";
      const label = svg("text", { x: (left + right) / 2, y: Math.max(top + inset * 0.85 * LABEL_PX * view.scale, LABEL_PX * view.scale), "font-size": LABEL_PX * view.scale }, text);
      const handles = !chosen ? [] : area.points.map((point, index) => {
        const handle = view.dot(point, HANDLE_PX, "handle");
        handle.dataset.handle = index;
        return handle;
      }).slice(area.shape === "circle" ? 1 : 0);
      const group = svg("g", { class: chosen ? "area selected" : "area" }, outline(area, { "data-name": area.name ?? "" }), label, ...handles);
      group.style.color = area.colour ?? "var(--accent)";
      return group;
    };
    view.areas.replaceChildren(...[...areas.toSorted((a, b) => size(b) - size(a)), ...draft].map(drawn)); // a small one stays in reach
    view.svg.classList.toggle("drawing", Boolean(this.#tool));
    view.svg.classList.toggle("editable", !this.#refusal);
    view.svg.onpointerdown = (event) => this.#press(view, event);
  }

  #draw() {
    const { tools, undo, form, list, hint } = this.#parts;
    for (const view of this.#board.views.values()) this.#drawOn(view);
    for (const button of tools) {
      button.setAttribute("aria-pressed", button.value === this.#tool);
      button.disabled = Boolean(this.#refusal) || !this.#board.views.size;
    }
    undo.disabled = !this.#undo.length;
    form.hidden = Boolean(this.#refusal) || !this.#named(this.#selected);
    hint.textContent = this.#refusal ?? HINTS[this.#tool] ?? this.#saving;
    list.replaceChildren(...this.#areas.map(({ name, groups, colour }) => {
      const chip = html("button", { class: "chip", "aria-pressed": name === this.#selected, title: groups.join(", ") }, name);
      chip.style.setProperty("--colour", colour ?? "var(--accent)");
      chip.onclick = () => this.#select(name === this.#selected ? null : name);
      return chip;
    }));
  }
}
