// The gaze on each screen, over its named areas and the latest validation's misses.

import { byId, html, svg } from "./draw.js";

const TRAIL = 20; // samples

export function screenPanel(rig) {
  const parts = rig.screens.map(({ number, name, size_px: [width, height] }) => {
    const areas = rig.areas.filter((area) => area.screen === number).map(({ top_left_px: [x, y], size_px }) =>
      svg("rect", { class: "faint", x, y, width: size_px[0], height: size_px[1] }));
    const marks = svg("g"), state = html("span", { class: "good" });
    const caption = html("figcaption", {}, html("b", {}, `${number} ${name}`), state);
    const figure = html("figure", {}, svg("svg", { viewBox: `0 0 ${width} ${height}` }, ...areas, marks), caption);
    return { number, unit: width / 100, marks, state, figure };
  });
  byId("screens").replaceChildren(...parts.map(({ figure }) => figure));
  byId("screens").parentNode.hidden = !parts.length;

  return ({ sample, result }, history) => {
    for (const { number, unit, marks, state, figure } of parts) {
      const own = (point) => point?.screen === number;
      const dot = ({ x_px: cx, y_px: cy }, r, kind) => svg("circle", { class: kind, cx, cy, r: r * unit });
      const misses = (result?.validation.targets ?? []).filter(({ target }) => own(target)).flatMap(({ target, gaze }) => [
        dot(target, 1.4, "outline"),
        ...(gaze ? [svg("path", { class: "miss", d: `M${target.x_px} ${target.y_px}L${gaze.x_px} ${gaze.y_px}` }), dot(gaze, 0.6, "miss solid")] : []),
      ]);
      const trail = sample ? history.slice(-TRAIL).map(({ point }) => point).filter(own) : [];
      const point = sample?.filtered_point ?? sample?.point, here = own(point);
      const gaze = here ? [dot(point, 3, "gaze"), dot(point, 0.8, "gaze solid")] : [];
      marks.replaceChildren(...misses, ...trail.map((each) => dot(each, 0.6, "gaze solid trail")), ...gaze);
      state.textContent = here ? [...sample.areas, `${point.x_px.toFixed(0)}, ${point.y_px.toFixed(0)} px`].join(" · ") : "";
      figure.classList.toggle("chosen", here);
    }
  };
}
