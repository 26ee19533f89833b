// A target page. It draws in the rig's pixels, stretched over the whole page, so the display's scaling is of no account.

import { byId, svg } from "./draw.js";
import { connect } from "./socket.js";

const [scene, idle, name, state, notice] = ["scene", "idle", "name", "state", "notice"].map(byId);
let drawn = 0, wakeLock = null;

const send = connect("screen", ({ screen, serial, scene: wanted, fault, notice: text }) => {
  const [width, height] = screen.size_px, showing = Boolean(wanted) && !fault;
  document.title = name.textContent = `Screen ${screen.number}${screen.name ? `: ${screen.name}` : ""}`;
  state.textContent = fault ? `This page ${fault}. Move it to its display, and click it or press F11.` : "Ready. Esc leaves full screen.";
  state.className = fault ? "warning" : "good";
  notice.textContent = text;
  stayAwake(!fault);
  idle.hidden = showing;
  document.body.classList.toggle("showing", showing);
  document.body.style.background = wanted?.background ?? "";
  scene.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const own = (parts) => (showing && parts ? parts.filter((part) => part.centre.screen === screen.number) : []);
  scene.replaceChildren(...own(wanted?.circles).flatMap(circle), ...own(wanted?.captions).map(caption));
  // The second frame begins once the first, which holds the scene, has gone to the display.
  requestAnimationFrame(() => requestAnimationFrame(() => report((drawn = showing ? serial : 0))));
  if (fault) report((drawn = 0)); // at once, since a hidden page gets no frames
});

/** A display that has no keyboard of its own would go to sleep in the middle of an experiment. */
function stayAwake(wanted) {
  if (wanted) return void (wakeLock ??= navigator.wakeLock?.request("screen").catch(() => null));
  wakeLock?.then((lock) => lock?.release());
  wakeLock = null;
}

function circle({ centre: { x_px: cx = 0, y_px: cy = 0 }, radius_px: r, colour: fill, target }) {
  const disc = svg("circle", { cx, cy, r, fill });
  return target ? [disc, svg("circle", { cx, cy, r: Math.min(r / 4, 4), fill: "#000" })] : [disc];
}

function caption({ centre: { x_px: x = 0, y_px: y = 0 }, text = "", size_px }) {
  return svg("text", { x, y, "font-size": size_px }, text);
}

function report() {
  const kiosk = outerHeight >= screen.height && innerWidth === screen.width && innerHeight === screen.height;
  const full = Boolean(document.fullscreenElement) || matchMedia("(display-mode: fullscreen)").matches || kiosk;
  send({ drawn, width: innerWidth || 1, height: innerHeight || 1, fills_display: full && !document.hidden && visualViewport.scale === 1 });
}

for (const [source, event] of [[window, "resize"], [visualViewport, "resize"], [document, "fullscreenchange"], [document, "visibilitychange"]]) {
  source.addEventListener(event, report);
}
idle.onclick = () => document.documentElement.requestFullscreen();
onkeydown = ({ key = "", repeat }) => void (repeat || !key || send({ key: key === " " ? "space" : key.toLowerCase() }));
