// Each camera's picture, with the landmarks, whether it is the chosen view, and its health.

import { bitmap, byId, html } from "./draw.js";
import { tokenComplaint, tokenForm } from "./socket.js";

export function cameraPanel(rig, _, { has_token }) {
  const parts = rig.cameras.map(({ name, size_px: [width, height] }) => {
    const canvas = html("canvas", { width: 640, height: Math.round((640 * height) / width) }), state = html("span");
    return { name, canvas, state, figure: html("figure", {}, canvas, html("figcaption", {}, html("b", {}, name), state)) };
  });
  byId("cameras").replaceChildren(...parts.map(({ figure }) => figure));
  byId("locked").hidden = has_token;
  if (!has_token) byId("locked").replaceChildren(`${tokenComplaint()}For the pictures, open the address that serve printed, or paste its token.`, tokenForm());

  return ({ views, sample, status }) => Promise.all(parts.map(async ({ name, canvas, state, figure }) => {
    const view = views[name], health = status.cameras.find((each) => each.name === name), chosen = sample?.camera === name;
    const trouble = view?.obstruction ?? status.warnings.find(({ camera }) => camera === name)?.cause.replace(/^camera_/, "").replaceAll("_", " ");
    const role = trouble ?? (chosen ? "chosen view" : view?.used ? "second view" : sample?.head ? "spare" : "finds no face");
    const missed = Number(health.missed_frames) ? `, ${health.missed_frames} missed` : "";
    state.textContent = view ? role + missed : (health.fault ?? "no picture");
    state.className = !view || trouble ? "bad" : chosen ? "good" : "quiet";
    figure.classList.toggle("chosen", chosen);
    const picture = view?.jpeg && (await bitmap(view.jpeg));
    const pen = canvas.getContext("2d");
    if (!picture) return pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
    picture.close();
    pen.fillStyle = chosen ? "#3dff9e" : "#3db8ff";
    for (const [x, y] of view.landmarks) pen.fillRect(x * canvas.width - 3, y * canvas.height - 3, 6, 6);
  }));
}
