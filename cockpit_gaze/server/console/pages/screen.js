// A target page. It draws in the rig's pixels, stretched over the whole page, so the display's scaling is of no account.

import { byId, svg } from "./draw.js";
import { connect, silenceAlarm } from "./socket.js";

const PATIENCE_MS = 3000;
const [scene, idle] = ["scene", "idle"].map(byId);
let drawn = 0, wakeLock = null, cutOff = false, last = null, restarted = false;

const expectMessage = silenceAlarm(PATIENCE_MS, () => report((cutOff = true)));
const send = connect("screen", (message) => {
  expectMessage();
  if (!cutOff && JSON.stringify(message) === JSON.stringify(last)) return; // a sign of life
  const { screen, serial, scene: wanted, fault } = message, [width, height] = screen.size_px, showing = Boolean(wanted) && !fault;
  restarted = !wanted && (restarted || Boolean(last && last.run_id !== message.run_id));
  [last, cutOff] = [message, false];
  describe(message);
  stayAwake(!fault);
  idle.hidden = showing;
  document.body.classList.toggle("showing", showing);
  document.body.style.background = wanted?.background ?? "";
  scene.style.color = isLight(wanted?.background) ? "#101418" : "#e4e8ec";
  scene.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const own = (parts) => (showing && parts ? parts.filter((part) => part.centre.screen === screen.number) : []);
  scene.replaceChildren(...own(wanted?.circles).flatMap(circle), ...own(wanted?.captions).map(caption));
  // The second frame begins once the first, which holds the scene, has gone to the display.
  requestAnimationFrame(() => requestAnimationFrame(() => report((drawn = showing ? serial : 0))));
  if (fault) report((drawn = 0)); // at once, since a hidden page gets no frames
});

/** What the page says while it shows no scene. */
function describe({ screen, fault, spare, halt, stalled, calibrated, profile, outcome }) {
  const say = (id, text, kind = "") => Object.assign(byId(id), { textContent: text ?? "", className: kind });
  say("name", (document.title = `Screen ${screen.number}${screen.name ? `: ${screen.name}` : ""}`));
  if (spare) say("state", "Another window shows this screen. This page takes over if that one is closed.", "quiet");
  else if (fault) say("state", `This page ${fault}. Move it to its display, and click it or press F11.`, "warning");
  else if (halt) say("state", `${halt}.`, "warning");
  else if (stalled) say("state", "The tracker has stalled: no samples come.", "bad");
  else say("state", "Ready. Esc pauses whatever runs.", "good");
  const person = calibrated ? `Profile: ${profile ?? "not saved"}` : "Not calibrated";
  say("person", `${restarted ? "The server was restarted, which ended whatever was running. " : ""}${person}`, calibrated && !restarted ? "" : "warning");
  say("verdict", outcome?.verdict, outcome?.kind);
  say("byline", outcome?.byline);
  say("notice", outcome?.detail && `${outcome.detail}.${outcome.pending ? " Accept or redo it in the console." : ""}`);
}

/** A display that has no keyboard of its own would go to sleep in the middle of an experiment. */
function stayAwake(wanted) {
  if (wanted) return void (wakeLock ??= navigator.wakeLock?.request("screen").catch(() => null));
  wakeLock?.then((lock) => lock?.release());
  wakeLock = null;
}

function isLight(colour = "#000000") {
  const [red, green, blue] = colour.match(/\w\w/g).map((part) => parseInt(part, 16));
  return 0.299 * red + 0.587 * green + 0.114 * blue > 128;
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
  const fills_display = full && !document.hidden && visualViewport.scale === 1;
  send({ drawn, width: innerWidth || 1, height: innerHeight || 1, fills_display, has_keyboard: document.hasFocus(), cut_off: cutOff });
}

for (const [source, event] of [[window, "resize"], [window, "focus"], [window, "blur"], [visualViewport, "resize"], [document, "fullscreenchange"], [document, "visibilitychange"]]) {
  source.addEventListener(event, report);
}
idle.onclick = () => document.documentElement.requestFullscreen();
onkeydown = ({ key = "", repeat }) => void (repeat || !key || send({ key: key === " " ? "space" : key.toLowerCase() }));
