// The rig's screens and panels as they are seen from the seat. Each has its picture, if there is one, its areas, and marks such as the gaze.

import { html, svg } from "./draw.js";

const GAP_PX = 10, CAPTION_PX = 26, MIN_HEIGHT_PX = 90; // of the tallest row. Beyond that the box scrolls

/** One display. Its SVG layers are in its own unit, and `scale` is how many of those make a pixel of the page. */
class DisplayView {
  scale = 1;
  areas = svg("g");
  marks = svg("g", { class: "marks" });
  state = html("span", { class: "state" });
  canvas = html("canvas", { width: 1, height: 1 });

  constructor(display, enlarge) {
    Object.assign(this, display);
    this.svg = svg("svg", { viewBox: `0 0 ${this.size.join(" ")}`, preserveAspectRatio: "none" }, this.areas, this.marks);
    this.frame = html("div", { class: "frame" }, this.canvas, this.svg);
    const button = html("button", { class: "enlarge", title: "Enlarge, or show all again", "aria-label": `Enlarge ${this.label}` });
    button.onclick = () => enlarge(this);
    this.figure = html("figure", { "data-display": this.id }, this.frame, html("figcaption", {}, html("b", {}, this.label), this.state, button));
  }

  get aspect() {
    return this.size[0] / this.size[1];
  }

  /** Where the pointer is, kept on the display. */
  place({ clientX, clientY }) {
    const { left, top, width, height } = this.svg.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share, axis) => Math.round(Math.max(0, Math.min(share, 1)) * this.size[axis]));
  }

  /** `radius_px` is in the page's pixels. */
  dot([cx, cy], radius_px, kind) {
    return svg("circle", { class: kind, cx, cy, r: radius_px * this.scale });
  }

  /** Draws `marks`, and over them the gaze of each seat that looks here. */
  show(looks, marks = []) {
    const here = looks.filter((look) => look.display === this.id);
    const ring = ({ point, seat }) => ["halo", "gaze"].map((kind) => this.dot(point, 13 + 5 * seat, kind)); // so that none hides another
    const gaze = (look) => svg("g", { class: `look seat-${look.seat}` }, ...ring(look), this.dot(look.point, 3, "gaze solid"));
    this.marks.replaceChildren(...marks, ...here.map(gaze));
    const told = ({ areas, point, seat }) => html("span", { class: `gaze seat-${seat}` }, [...areas, `${point.map(Math.round).join(", ")} ${this.unit}`].join(" · "), " ");
    this.state.replaceChildren(...here.map(told));
    this.figure.classList.toggle("chosen", here.length > 0);
  }
}

/** Fills `box`, whose size the page's style sets. It sends the event "fit" when the views or their sizes have changed. */
export class DisplayBoard extends EventTarget {
  views = new Map();
  #box; #shown; #enlarged; #rows = [];

  constructor(box) {
    super();
    (this.#box = box).classList.add("displays");
    new ResizeObserver(() => this.#fit()).observe(box);
  }

  set rows(rows) {
    if (this.#shown === (this.#shown = JSON.stringify(rows))) return;
    this.#rows = rows.map(({ displays, weight }) => ({ weight, views: displays.map((each) => new DisplayView(each, (view) => this.#enlarge(view))) }));
    this.views = new Map(this.#rows.flatMap(({ views }) => views.map((view) => [view.id, view])));
    this.#box.replaceChildren(...this.#rows.map(({ views }) => html("div", { class: "level" }, ...views.map(({ figure }) => figure))));
    this.#enlarge(null);
  }

  /** The id of the display that is shown alone, or null. */
  get enlarged() {
    return this.#enlarged?.id ?? null;
  }

  #enlarge(view) {
    this.#enlarged = view === this.#enlarged ? null : view;
    document.body.classList.toggle("enlarged", Boolean(this.#enlarged));
    for (const each of this.views.values()) each.figure.hidden = Boolean(this.#enlarged) && each !== this.#enlarged;
    this.#fit();
  }

  /** The rows share the height by their weights. One that is then too wide shrinks. */
  #fit() {
    const rows = this.#enlarged ? [{ views: [this.#enlarged], weight: 1 }] : this.#rows, weights = rows.reduce((sum, { weight }) => sum + weight, 0);
    const tallest = Math.max((this.#box.clientHeight - 2 - rows.length * CAPTION_PX) / weights, MIN_HEIGHT_PX);
    for (const { views, weight } of rows) {
      const tall = Math.min(weight * tallest, (this.#box.clientWidth - views.length * GAP_PX) / views.reduce((sum, { aspect }) => sum + aspect, 0));
      for (const view of views) {
        const wide = Math.max(1, Math.floor(view.aspect * tall));
        view.scale = view.size[0] / wide;
        view.figure.style.width = `${wide}px`;
        view.frame.style.height = `${wide / view.aspect}px`;
      }
    }
    this.dispatchEvent(new Event("fit"));
  }
}
