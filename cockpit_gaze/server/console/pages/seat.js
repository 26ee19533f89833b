// The head against the design eye point, in the rig's millimetres.

import { byId, svg } from "./draw.js";

const NECK_MM = 90, GOOD_MM = 60, MAX_SHOWN_MM = 150;
const radians = (degrees) => (degrees * Math.PI) / 180;
const along = ([x, y, z], { yaw_deg }, mm) => [x + mm * Math.sin(radians(yaw_deg)), y, z - mm * Math.cos(radians(yaw_deg))];
const place = ({ x_mm, y_mm, z_mm }) => [x_mm, y_mm, z_mm];

export function seatPanel(_rig, _send, { eye_point_mm }) {
  const scale = 60 / MAX_SHOWN_MM, shown = (mm) => scale * Math.max(-MAX_SHOWN_MM, Math.min(mm, MAX_SHOWN_MM));
  const box = (cx, label, point) => [
    svg("rect", { class: "faint", x: cx - 66, y: 1, width: 132, height: 132, rx: 6 }),
    svg("circle", { class: "outline", cx, cy: 67, r: scale * GOOD_MM, "stroke-dasharray": "4 4" }),
    svg("text", { x: cx, y: 143, "font-size": 15.5 }, label),
    ...(point ? [svg("circle", { class: `${point.kind} solid`, cx: cx + shown(point.right), cy: 67 + shown(point.down), r: 6 })] : []),
  ];

  return ({ sample }) => {
    // Where the eyes would be if the head faced forwards: turning it to a screen is no reason to move the seat.
    const eye = sample?.head && along(along(place(sample.eye_position), sample.head, -NECK_MM), { yaw_deg: 0 }, NECK_MM).map((mm, axis) => mm - eye_point_mm[axis]);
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
