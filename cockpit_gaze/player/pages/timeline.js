// The time line: phases, markers, what was looked at, data loss and flight variables. The server sums up the samples for
// each column of pixels, so an hour costs the page no more than a minute does.

import { clock, reading } from "./draw.js";

const LABELS_PX = 150, GAP_PX = 3, MIN_SPAN_S = 0.5, TICK_SPACING_PX = 90;
const HEIGHTS_PX = { ruler: 18, phases: 20, markers: 16, shares: 14, variable: 26 };
const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export class Timeline {
  #canvas; #still = document.createElement("canvas"); #session; #actions;
  #lanes = null; #time_s = 0; #stretch = null; #view;

  /** `actions` has `seek(time_s)`, `choose([start_s, end_s])` and `ask()`, which must lead to `lanes` for `request`. */
  constructor(canvas, session, actions) {
    [this.#canvas, this.#session, this.#actions, this.#view] = [canvas, session, actions, [0, session.duration_s]];
    canvas.setAttribute("aria-valuemax", session.duration_s);
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => (canvas.title = this.#markersNear(event));
    canvas.ondblclick = (event) => {
      const time_s = this.#timeAt(event), phase = session.phases.find(({ start_s, end_s }) => start_s <= time_s && time_s < end_s);
      if (phase) actions.choose([phase.start_s, phase.end_s]);
    };
    canvas.onwheel = (event) => this.#wheel(event);
    new ResizeObserver(() => this.look(...this.#view)).observe(canvas.parentNode);
  }

  get request() {
    return { start_s: this.#view[0], end_s: this.#view[1], columns: this.#width };
  }

  set lanes(lanes) {
    this.#lanes = lanes;
    this.#drawLanes();
    this.#canvas.parentNode.style.height ||= this.#canvas.style.height; // or a new area's lane would move the displays under the mouse
  }

  /** Turns the page when the time leaves it. */
  show(time_s, stretch) {
    const [start_s, end_s] = this.#view, left = time_s !== this.#time_s && (time_s < start_s || time_s > end_s);
    [this.#time_s, this.#stretch] = [time_s, stretch];
    this.#canvas.setAttribute("aria-valuenow", time_s);
    if (left) this.look(time_s - 0.1 * (end_s - start_s), time_s + 0.9 * (end_s - start_s));
    else this.#draw();
  }

  look(start_s, end_s) {
    const { duration_s } = this.#session, span_s = Math.min(Math.max(end_s - start_s, MIN_SPAN_S), duration_s);
    start_s = Math.max(0, Math.min(start_s, duration_s - span_s));
    this.#view = [start_s, start_s + span_s];
    this.#drawLanes();
    this.#actions.ask();
  }

  get #width() {
    return Math.max(this.#canvas.clientWidth - LABELS_PX, 1);
  }

  #x(time_s) {
    return LABELS_PX + (this.#width * (time_s - this.#view[0])) / (this.#view[1] - this.#view[0]);
  }

  #timeAt({ clientX }) {
    const share = (clientX - this.#canvas.getBoundingClientRect().left - LABELS_PX) / this.#width;
    return this.#view[0] + Math.max(0, Math.min(share, 1)) * (this.#view[1] - this.#view[0]);
  }

  #markersNear(event) {
    const near = this.#session.markers.filter(({ time_s }) => Math.abs(this.#x(time_s) - event.offsetX) < 5).slice(0, 10);
    return near.map(({ time_s, text }) => `${clock(time_s, 1)} ${text}`).join("\n") || clock(this.#timeAt(event), 1);
  }

  #press(event) {
    if (event.button !== 0 || event.offsetX < LABELS_PX) return;
    const from_s = this.#timeAt(event), listening = new AbortController(), options = { signal: listening.signal };
    const follow = (moved) => (event.shiftKey ? this.#actions.choose([from_s, this.#timeAt(moved)].sort((a, b) => a - b)) : this.#actions.seek(this.#timeAt(moved)));
    follow(event);
    addEventListener("pointermove", follow, options);
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => listening.abort(), options);
  }

  /** Over the labels, the wheel scrolls the lanes. */
  #wheel(event) {
    if (event.offsetX < LABELS_PX) return;
    event.preventDefault();
    const [start_s, end_s] = this.#view, at_s = this.#timeAt(event), sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const shift_s = ((event.deltaX || event.deltaY) / this.#width) * (end_s - start_s);
    const factor = Math.max(Math.exp(event.deltaY / 300), MIN_SPAN_S / (end_s - start_s));
    if (sideways) this.look(start_s + shift_s, end_s + shift_s);
    else this.look(at_s - (at_s - start_s) * factor, at_s + (end_s - at_s) * factor);
  }

  /** All that does not move while the recording plays. */
  #drawLanes() {
    const { phases, markers } = this.#session, ratio = devicePixelRatio, width = this.#canvas.clientWidth;
    const lanes = [{ kind: "ruler", label: "" }, phases.length && { kind: "phases", label: "Phases" }, markers.length && { kind: "markers", label: "Markers" }, ...(this.#lanes?.lanes ?? [])].filter(Boolean);
    const height = lanes.reduce((sum, { kind }) => sum + HEIGHTS_PX[kind] + GAP_PX, 0);
    for (const canvas of [this.#canvas, this.#still]) Object.assign(canvas, { width: Math.max(width * ratio, 1), height: height * ratio });
    this.#canvas.style.height = `${height}px`;
    const pen = Object.assign(this.#still.getContext("2d"), { font: "12px system-ui, sans-serif", textBaseline: "middle" });
    const painters = { ruler: this.#ruler, phases: this.#phases, markers: this.#markers, shares: this.#shares, variable: this.#variable };
    pen.scale(ratio, ratio);
    for (const lane of lanes) {
      const tall = HEIGHTS_PX[lane.kind];
      write(pen, lane.label, 0, tall / 2, LABELS_PX - 8, lane.colour ?? colour("quiet"));
      pen.save();
      pen.beginPath();
      pen.rect(LABELS_PX, 0, this.#width, tall);
      pen.clip();
      pen.fillStyle = colour(lane.kind === "ruler" ? "panel" : "ground");
      pen.fill();
      painters[lane.kind].call(this, pen, tall, lane);
      pen.restore();
      pen.translate(0, tall + GAP_PX);
    }
    this.#draw();
  }

  #ruler(pen, tall) {
    const [start_s, end_s] = this.#view, wanted_s = ((end_s - start_s) * TICK_SPACING_PX) / this.#width;
    const step_s = TICKS_S.find((each) => each >= wanted_s) ?? wanted_s;
    for (let count = Math.ceil(start_s / step_s); count * step_s <= end_s; count++) {
      write(pen, clock(count * step_s, step_s < 1 ? 1 : 0), this.#x(count * step_s) + 4, tall / 2, TICK_SPACING_PX, colour("quiet"));
      pen.fillRect(Math.round(this.#x(count * step_s)), 4, 1, tall);
    }
  }

  #phases(pen, tall) {
    this.#session.phases.forEach(({ name, start_s, end_s }, number) => {
      const left = Math.max(this.#x(start_s), LABELS_PX), width = Math.min(this.#x(end_s), LABELS_PX + this.#width) - left;
      if (width <= 0) return;
      pen.fillStyle = number % 2 ? "#1d3a4e" : "#174663";
      pen.fillRect(left, 0, Math.max(width - 1, 1), tall);
      write(pen, name, left + 5, tall / 2, width - 8, colour("text"));
    });
  }

  #markers(pen, tall) {
    const shown = this.#session.markers.filter(({ time_s, phase }) => !phase && time_s >= this.#view[0] && time_s <= this.#view[1]), ink = colour("warning");
    shown.forEach(({ time_s, text }, number) => {
      const x = this.#x(time_s);
      write(pen, text, x + 5, tall / 2, this.#x(shown[number + 1]?.time_s ?? this.#view[1]) - x - 10, ink);
      pen.fillRect(x - 1, 0, 2, tall);
    });
  }

  /** The edges of the columns that the server summed up, which are of an earlier view while one zooms. */
  #columns(count) {
    const left = this.#x(this.#lanes.start_s), width = (this.#x(this.#lanes.end_s) - left) / count;
    return (column) => [left + column * width, width];
  }

  /** `shares` has a byte for each column: 255 where it held for all of that time. */
  #shares(pen, tall, { shares, colour: fill }) {
    const bytes = atob(shares), place = this.#columns(bytes.length);
    pen.fillStyle = fill;
    for (let column = 0; column < bytes.length; column++) {
      const share = bytes.charCodeAt(column) / 255, [x, width] = place(column), height = Math.max(share * tall, 1);
      if (share) pen.fillRect(x, tall - height, width, height);
    }
  }

  /** A band from each column's least value to its greatest, and red where the simulator sent nothing. */
  #variable(pen, tall, { low, high, range: [least, most] }) {
    const place = this.#columns(low.length), y = (value) => tall - 2 - ((tall - 4) * (value - least)) / (most - least || 1), ink = colour("accent");
    low.forEach((value, column) => {
      const [x, width] = place(column), before = column && low[column - 1] !== null ? column - 1 : column;
      pen.fillStyle = value === null ? "#f0716a40" : ink;
      if (value === null) return pen.fillRect(x, 0, width, tall);
      const top = y(Math.max(high[column], low[before])), bottom = y(Math.min(value, high[before]));
      pen.fillRect(x, top - 0.75, width, bottom - top + 1.5);
    });
    pen.textAlign = "right";
    write(pen, `${reading(least)} to ${reading(most)}`, LABELS_PX + this.#width - 4, tall / 2, 200, colour("quiet"));
  }

  #draw() {
    const pen = this.#canvas.getContext("2d"), ratio = devicePixelRatio, height = this.#canvas.height / ratio;
    const within = (time_s) => Math.max(LABELS_PX, Math.min(this.#x(time_s), LABELS_PX + this.#width - 1));
    pen.reset();
    pen.drawImage(this.#still, 0, 0);
    pen.scale(ratio, ratio);
    if (this.#stretch) {
      const [left, right] = this.#stretch.map(within);
      pen.fillStyle = "#5cb3e630";
      pen.fillRect(left, 0, right - left, height);
      pen.fillStyle = colour("accent");
      for (const x of [left, right]) pen.fillRect(x, 0, 1, height);
    }
    pen.fillStyle = "#fff";
    if (this.#time_s >= this.#view[0] && this.#time_s <= this.#view[1]) pen.fillRect(within(this.#time_s) - 1, 0, 2, height);
  }
}

/** As much of the text as fits. It leaves the pen in its colour. */
function write(pen, text, x, y, room_px, ink) {
  pen.fillStyle = ink;
  if (room_px < 14) return;
  let kept = text.slice(0, Math.ceil(room_px / 3));
  while (kept && pen.measureText(kept === text ? text : `${kept}…`).width > room_px) kept = kept.slice(0, -1);
  if (kept) pen.fillText(kept === text ? text : `${kept}…`, x, y);
}
