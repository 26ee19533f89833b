// The cockpit from above, in the rig's millimetres: displays, cameras and lamps, and each seat's head and gaze.

import { svg } from "./draw.js";

const HEAD_MM = 75, LABEL_PX = 13;
const line = (kind, [x1, y1], [x2, y2]) => svg("line", { class: kind, x1, y1, x2, y2 });
const along = ([x, z], yaw_deg, mm) => [x + mm * Math.sin((yaw_deg * Math.PI) / 180), z - mm * Math.cos((yaw_deg * Math.PI) / 180)];

/** Draws what stands still into `element`, and returns the function that draws the looks. */
export function planView(element, { outlines: surfaces, cameras, lamps, seats }) {
  const points = [...seats.map(([x, z]) => [x, z + 2 * HEAD_MM]), ...surfaces.flatMap(({ plan }) => plan), ...cameras.map(({ at }) => at)];
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))));
  const unit = Math.max(bottom - top, (right - left) / 2) / 100, margin = 18 * unit, moving = svg("g");
  element.setAttribute("viewBox", `${left - margin} ${top - margin} ${right - left + 2 * margin} ${bottom - top + 1.2 * margin}`);
  const outlines = new Map(surfaces.map(({ id, number, plan }) => [id, svg("polyline", { class: number ? "display" : "display panel-edge", points: plan.join(" ") })]));
  /** Just outside its screen, and of one size however large the plan is drawn. */
  const label = ({ number, plan }) => {
    const [x, z] = plan[Math.floor(plan.length / 2)], size = LABEL_PX / (element.getScreenCTM()?.a || 1), out = 1 + size / (Math.hypot(x, z) || 1);
    return svg("text", { x: x * out, y: z * out, "font-size": size }, number);
  };
  element.replaceChildren(
    ...outlines.values(),
    ...lamps.map(([cx, cy]) => svg("circle", { class: "eye solid trail", cx, cy, r: unit })),
    ...seats.map(([x, z]) => svg("path", { class: "faint", d: `M${x - 2 * HEAD_MM} ${z}h${4 * HEAD_MM}M${x} ${z - 2 * HEAD_MM}v${4 * HEAD_MM}` })),
    moving,
  );

  return (looks) => {
    for (const [id, outline] of outlines) outline.classList.toggle("looked-at", looks.some(({ display }) => display === id));
    const camera = ({ name, at: [x, z] }) => svg("rect", {
      class: looks.some((look) => look.camera === name) ? "gaze solid" : "outline", x: x - 2 * unit, y: z - 2 * unit, width: 4 * unit, height: 4 * unit,
    });
    const person = ({ seat, eye, head_yaw_deg, ray_end }) => {
      const [cx, cy] = along(eye, head_yaw_deg, -0.8 * HEAD_MM), ray = ray_end ? [line("gaze", eye, ray_end)] : [];
      return svg("g", { class: `seat-${seat}` }, svg("circle", { class: "head", cx, cy, r: HEAD_MM }), line("head", eye, along(eye, head_yaw_deg, 1.5 * HEAD_MM)), ...ray);
    };
    moving.replaceChildren(...surfaces.filter(({ number }) => number).map(label), ...cameras.map(camera), ...looks.filter(({ eye }) => eye).map(person));
  };
}
