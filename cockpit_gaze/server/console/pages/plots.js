// Yaw and pitch over time. A line breaks wherever nothing was measured.

import { byId, svg } from "./draw.js";

export const SPAN_NS = 10e9;
const LEFT = 60, WIDTH = 630, MAX_GAP_NS = 0.3e9;
const SERIES = [["gaze", "gaze", "gaze"], ["head", "head", "head"], ["eye_in_head", "eye", "eye in head"]];
const PLOTS = [{ angle: "yaw", middle: 78, limit: 70 }, { angle: "pitch", middle: 200, limit: 35 }], HALF = 54;

export function plotPanel() {
  const lines = svg("g"), text = (x, y, words, kind = "") => svg("text", { x, y, "font-size": 14, class: kind }, words);
  byId("plots").replaceChildren(
    ...SERIES.map(([, kind, label], number) => text(LEFT + 220 + 90 * number, 8, label, `${kind} solid`)),
    ...PLOTS.flatMap(({ angle, middle, limit }) => [
      svg("path", { class: "faint", d: `M${LEFT} ${middle}h${WIDTH}M${LEFT} ${middle - HALF}h${WIDTH}v${2 * HALF}H${LEFT}z` }),
      text(LEFT - 30, middle, angle), text(LEFT - 22, middle - HALF + 6, `+${limit}°`), text(LEFT - 22, middle + HALF - 6, `−${limit}°`),
    ]),
    lines,
  );

  return ({ now_ns }, history) => lines.replaceChildren(...PLOTS.flatMap(({ angle, middle, limit }) => SERIES.toReversed().map(([field, kind]) => {
    let d = "", last_ns = -Infinity;
    for (const { time_ns, [field]: angles } of history) {
      if (angles) {
        const x = LEFT + WIDTH * (1 - (now_ns - time_ns) / SPAN_NS), share = Math.max(-1, Math.min(angles[`${angle}_deg`] / limit, 1));
        d += `${time_ns - last_ns > MAX_GAP_NS ? "M" : "L"}${x.toFixed(1)} ${(middle - HALF * share).toFixed(1)}`;
      }
      last_ns = angles ? time_ns : -Infinity;
    }
    return svg("path", { class: kind, d });
  })));
}
