// Where things are, in the rig's millimetres: the cockpit from above, and the head against the design eye point.

import { byId, svg } from "./draw.js";

const HEAD_MM = 75, NECK_MM = 90, GOOD_MM = 60, MAX_SHOWN_MM = 150;
const radians = (degrees) => (degrees * Math.PI) / 180;
const line = (kind, [x1, , y1], [x2, , y2]) => svg("line", { class: kind, x1, y1, x2, y2 });
const along = ([x, y, z], { yaw_deg }, mm) => [x + mm * Math.sin(radians(yaw_deg)), y, z - mm * Math.cos(radians(yaw_deg))];
const place = ({ x_mm, y_mm, z_mm }) => [x_mm, y_mm, z_mm];

function onScreen({ top_left_mm: corner, top_right_mm: right, bottom_left_mm: down, size_px }, { x_px, y_px }) {
  return corner.map((mm, axis) => mm + ((right[axis] - mm) * x_px) / size_px[0] + ((down[axis] - mm) * y_px) / size_px[1]);
}

export function planPanel(rig) {
  const points = [[0, 0, HEAD_MM], ...rig.screens.flatMap((each) => [each.top_left_mm, each.top_right_mm]), ...rig.cameras.map((each) => each.position_mm)];
  const [[left, right], [top, bottom]] = [0, 2].map((axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))));
  const unit = Math.max(bottom - top, (right - left) / 2) / 100, margin = 15 * unit, moving = svg("g");
  byId("plan").setAttribute("viewBox", `${left - margin} ${top - margin} ${right - left + 2 * margin} ${bottom - top + 2 * margin}`);
  byId("plan").replaceChildren(
    ...rig.screens.flatMap((screen) => {
      const [x, , z] = onScreen(screen, { x_px: screen.size_px[0] / 2, y_px: 0 }), out = 1 + (9 * unit) / Math.hypot(x, z);
      return [line("display", screen.top_left_mm, screen.top_right_mm), svg("text", { x: x * out, y: z * out, "font-size": 11 * unit }, screen.number)];
    }),
    ...rig.lamps_mm.map(([cx, , cy]) => svg("circle", { class: "eye solid trail", cx, cy, r: unit })),
    svg("path", { class: "faint", d: `M${-2 * HEAD_MM} 0H${2 * HEAD_MM}M0 ${-2 * HEAD_MM}V${2 * HEAD_MM}` }),
    moving,
  );

  return ({ sample }) => {
    const marks = rig.cameras.map(({ name, position_mm: [x, , z] }) => svg("rect", {
      class: name === sample?.camera ? "gaze solid" : "outline", x: x - 2 * unit, y: z - 2 * unit, width: 4 * unit, height: 4 * unit,
    }));
    if (sample?.head) {
      const eye = place(sample.eye_position), [cx, , cy] = along(eye, sample.head, -0.8 * HEAD_MM);
      marks.push(svg("circle", { class: "head", cx, cy, r: HEAD_MM }), line("head", eye, along(eye, sample.head, 1.5 * HEAD_MM)));
      const screen = rig.screens.find(({ number }) => number === sample.point?.screen);
      if (sample.gaze) marks.push(line("gaze", eye, screen ? onScreen(screen, sample.point) : along(eye, sample.gaze, 120 * unit)));
    }
    moving.replaceChildren(...marks);
  };
}

export function seatPanel() {
  const scale = 60 / MAX_SHOWN_MM, shown = (mm) => scale * Math.max(-MAX_SHOWN_MM, Math.min(mm, MAX_SHOWN_MM));
  const box = (cx, label, point) => [
    svg("rect", { class: "faint", x: cx - 66, y: 1, width: 132, height: 132, rx: 6 }),
    svg("circle", { class: "outline", cx, cy: 67, r: scale * GOOD_MM, "stroke-dasharray": "4 4" }),
    svg("text", { x: cx, y: 143, "font-size": 13 }, label),
    ...(point ? [svg("circle", { class: `${point.kind} solid`, cx: cx + shown(point.right), cy: 67 + shown(point.down), r: 6 })] : []),
  ];

  return ({ sample }) => {
    // Where the eyes would be if the head faced forwards: turning it to a screen is no reason to move the seat.
    const eye = sample?.head && along(along(place(sample.eye_position), sample.head, -NECK_MM), { yaw_deg: 0 }, NECK_MM);
    const ways = [["right", "left"], ["up", "down"], ["back", "forward"]];
    const good = eye && Math.hypot(...eye) < GOOD_MM, kind = good ? "gaze" : "miss";
    const moves = eye?.flatMap((mm, axis) => (Math.abs(mm) > GOOD_MM / 2 ? [`${Math.abs(mm / 10).toFixed(0)} cm ${ways[axis][+(mm > 0)]}`] : []));
    byId("seat").replaceChildren(
      ...box(72, "from behind", eye && { kind, right: eye[0], down: -eye[1] }),
      ...box(228, "from above", eye && { kind, right: eye[0], down: eye[2] }),
    );
    byId("advice").textContent = !eye ? "No head is seen." : good ? "The head is well placed." : `Move ${moves.join(", ")}.`;
    byId("advice").className = !eye ? "bad" : good ? "good" : "warning";
  };
}
