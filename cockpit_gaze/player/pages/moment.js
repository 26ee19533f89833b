// One moment of the recording: the displays with gaze and scan path, the faces, the plan and the figures.

import { bitmap, byId, figure, figures, html, reading, svg } from "./draw.js";

/** A fixation's disc has an area in proportion to its length so far. Older ones fade. */
function scanPath(view, { seat, scan_path }) {
  const marks = scan_path.flatMap(({ display, point, duration_s, age, joined }, index) => {
    if (display !== view.id) return [];
    const line = (kind) => (joined ? [svg("path", { class: kind, d: `M${scan_path[index - 1].point}L${point}` })] : []);
    const disc = (kind) => view.dot(point, Math.min(3 + 10 * Math.sqrt(duration_s), 26), kind);
    return [svg("g", { opacity: 0.95 - 0.7 * age }, ...line("halo thin"), disc("halo thin"), ...line("gaze"), disc("gaze fixation"))];
  });
  return svg("g", { class: `seat-${seat}` }, ...marks);
}

/** The server sends a picture only when it has changed, and null where there is none. */
async function decoded(pictures) {
  return Promise.all(Object.entries(pictures).map(async ([key, jpeg]) => [key, jpeg && (await bitmap(jpeg))]));
}

function paint(canvas, picture) {
  if (!canvas) return;
  Object.assign(canvas, { width: picture?.width ?? 1, height: picture?.height ?? 1 });
  if (picture) canvas.getContext("2d").drawImage(picture, 0, 0);
  picture?.close();
}

/** Returns the function that shows a moment. Pictures and gaze change together. */
export function momentView({ seats }, board) {
  const faces = seats.map(({ name, has_pictures }) => has_pictures && html("canvas", { role: "img", "aria-label": `The face ${name}`.trim() }));
  byId("faces").replaceChildren(...faces.filter(Boolean));
  byId("face-panel").hidden = !faces.some(Boolean);

  return async ({ looks, phase, marker, variables, displays, faces: face_pictures, trouble }, plan) => {
    const [behind, portraits] = await Promise.all([displays, face_pictures].map(decoded));
    for (const [id, picture] of behind) paint(board.views.get(id)?.canvas, picture);
    for (const [seat, picture] of portraits) paint(faces[seat], picture);
    for (const view of board.views.values()) view.show(looks, looks.map((look) => scanPath(view, look)));
    plan(looks);
    figures(byId("now"), [
      ...looks.map(({ seat, measured, summary }) => [seats[seat].name || "Gaze", summary, measured ? `gaze seat-${seat}` : "bad"]),
      ["Uncertainty", looks.map(({ uncertainty_deg }) => figure(uncertainty_deg, 1, "°")).join(", ")],
      ...(phase === null ? [] : [["Phase", phase]]),
      ...(marker === null ? [] : [["Marker", marker, "warning"]]),
      ...Object.entries(variables).map(([name, value]) => [name, value === null ? "no data" : reading(value), value === null ? "warning" : ""]),
    ]);
    byId("trouble").textContent = trouble ?? "";
  };
}
