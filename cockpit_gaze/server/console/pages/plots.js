// Yaw and pitch over time. A line breaks wherever nothing was measured.

import { byId, svg } from "./draw.js";

export const SPAN_NS = 10e9;
const LEFT = 48, TOP = 22, GAP = 8, MAX_GAP_NS = 0.3e9; // in the page's pixels, so that the labels keep their size
const SERIES = [["gaze", "gaze", "gaze"], ["head", "head", "head"], ["eye_in_head", "eye", "eye in head"]];
const PLOTS = [{ angle: "yaw", limit: 70 }, { angle: "pitch", limit: 35 }];
const text = (x, y, words, kind = "") => svg("text", { x, y, "font-size": 13, class: kind }, words);

export const plotPanel = () => ({ now_ns }, history) => {
  const width = byId("plots").clientWidth - LEFT - 1, half = (byId("plots").clientHeight - TOP - GAP - 1) / 4;
  const plot = ({ angle, limit }, number) => {
    const middle = TOP + half + number * (2 * half + GAP);
    const line = ([field, kind]) => {
      let d = "", last_ns = -Infinity;
      for (const { published_ns: time_ns, [field]: angles } of history) { // a playback that is behind has older exposures
        if (angles) {
          const x = LEFT + width * (1 - (now_ns - time_ns) / SPAN_NS), share = Math.max(-1, Math.min(angles[`${angle}_deg`] / limit, 1));
          d += `${time_ns - last_ns > MAX_GAP_NS ? "M" : "L"}${x.toFixed(1)} ${(middle - half * share).toFixed(1)}`;
        }
        last_ns = angles ? time_ns : -Infinity;
      }
      return svg("path", { class: kind, d });
    };
    return [
      svg("path", { class: "faint", d: `M${LEFT} ${middle}h${width}M${LEFT} ${middle - half}h${width}v${2 * half}H${LEFT}z` }),
      text(LEFT / 2, middle, angle), text(LEFT / 2, middle - half + 6, `+${limit}°`), text(LEFT / 2, middle + half - 7, `−${limit}°`),
      ...SERIES.toReversed().map(line),
    ];
  };
  byId("plots").replaceChildren(
    ...SERIES.map(([, kind, label], number) => text(LEFT + width / 2 + 80 * (number - 1), 9, label, `${kind} solid`)),
    ...PLOTS.flatMap(plot),
  );
};
