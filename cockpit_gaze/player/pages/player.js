// Keeps the time, and asks the server for each moment once the last has been drawn. A slow machine skips moments.

import { AreaEditor } from "./areas.js";
import { DisplayBoard } from "./displays.js";
import { byId, clock, figures, html, isTyping } from "./draw.js";
import { momentView } from "./moment.js";
import { planView } from "./plan.js";
import { connect } from "./socket.js";
import { Timeline } from "./timeline.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 16], JUMP_S = 5, MIN_PERIOD_MS = 30, RECHECK_MS = 300, MAX_LISTED = 500, SEARCHABLE = 12;
let session, timeline, showMoment, plan, recheck;
let time_s = 0, steps = 0, stretch = null, playing = null; // while it plays: when the time was last moved on
let changes = 0; // of the time by the user, so that an answer to an older question does not move it back

/** Has at most one question on its way. If the matter changes meanwhile, it asks again after the answer. */
class Question {
  #asked = false; #stale = false;

  constructor(make) {
    this.make = make;
  }

  ask() {
    this.#stale = this.#asked;
    if (!this.#asked && session) this.#asked = send(this.make()) !== false;
  }

  answered() {
    this.#asked = false;
    if (this.#stale) this.ask();
  }
}

const moment = new Question(() => {
  const width_px = Math.ceil(devicePixelRatio * Math.max(0, ...[...board.views.values()].map(({ frame }) => frame.clientWidth)));
  const question = { do: "show", time_s, steps, trail_s: Number(byId("trail").value), width_px };
  [steps, moment.changes, moment.asked_ms] = [0, changes, performance.now()];
  return question;
});
const lanes = new Question(() => ({ do: "timeline", ...timeline.request }));
const board = new DisplayBoard(byId("displays"));
const editor = new AreaEditor(byId("areas"), board, (change) => send({ do: "change_area", change }));

const send = connect("player", async (message) => {
  if (message.session) open(message.session);
  if (message.layout) {
    board.rows = message.layout.rows;
    plan = planView(byId("plan"), message.layout);
    byId("stage").hidden = !message.layout.rows.length;
    editor.update(message.layout, message.failure);
    byId("notices").replaceChildren(...message.notices.map((text) => html("li", {}, text)));
    [moment, lanes].forEach((question) => question.ask());
  }
  if (message.timeline) {
    timeline.lanes = message.timeline;
    lanes.answered();
  }
  if (message.job) tellOfJob(message.job);
  if (message.moment) {
    await showMoment(message.moment, plan);
    if (!playing && moment.changes === changes) time_s = message.moment.time_s;
    byId("time").value = clock(message.moment.time_s, 3);
    timeline.show(time_s, stretch);
    moment.answered();
    if (message.moment.pending && !playing) recheck = clearTimeout(recheck) ?? setTimeout(() => moment.ask(), RECHECK_MS);
  }
});

function open(opened) {
  if (session && JSON.stringify(session) !== JSON.stringify(opened)) return location.reload(); // another recording is served
  if (session) return [moment, lanes].forEach((question) => question.answered()); // after a lost connection
  session = opened;
  document.title = `${session.about.Recording} – cockpit-gaze`;
  figures(byId("about"), Object.entries(session.about));
  for (const value of byId("about").querySelectorAll("dd")) value.title = value.textContent;
  byId("length").textContent = `/ ${clock(session.duration_s, 1)}`;
  timeline = new Timeline(byId("timeline"), session, { seek, choose, ask: () => lanes.ask() });
  byId("face-choice").hidden = !session.seats.some(({ has_pictures }) => has_pictures);
  showMoment = momentView(session, board);
  listMarkers();
  choose(session.stretch);
}

function seek(to_s) {
  time_s = Math.max(0, Math.min(to_s, session.duration_s));
  [steps, changes] = [0, changes + 1];
  timeline.show(time_s, stretch);
  moment.ask();
}

function step(count) {
  play(false);
  steps += count;
  moment.ask();
}

function play(wanted = !playing) {
  if (wanted && time_s >= session.duration_s) seek(0);
  const started = wanted && !playing, paused = playing && !wanted;
  playing = wanted ? (playing ?? { since_ms: performance.now() }) : null;
  byId("play").classList.toggle("playing", wanted);
  byId("play").setAttribute("aria-label", wanted ? "Pause" : "Play");
  if (started) advance(playing);
  if (paused) seek(time_s);
}

function advance(run) {
  if (run !== playing) return;
  const now_ms = performance.now();
  if (!document.querySelector(".cover")) time_s = Math.min(time_s + (byId("speed").value * Math.min(now_ms - run.since_ms, 1000)) / 1000, session.duration_s);
  run.since_ms = now_ms;
  if (time_s >= session.duration_s) play(false);
  if (!playing || now_ms - moment.asked_ms >= MIN_PERIOD_MS) seek(time_s);
  requestAnimationFrame(() => advance(run));
}

/** The stretch that is exported. One of no length stands for the whole recording. */
function choose(chosen) {
  stretch = chosen && chosen[0] < chosen[1] ? chosen : null;
  byId("stretch").textContent = stretch ? `Stretch to export: ${stretch.map((each) => clock(each, 1)).join(" to ")}` : "Stretch to export: all";
  timeline.show(time_s, stretch);
}

function listMarkers() {
  const sought = byId("search").value.trim().toLowerCase(), found = session.markers.filter(({ text }) => text.toLowerCase().includes(sought));
  const item = ({ time_s: at_s, text, phase }) => {
    const button = html("button", { title: text }, html("time", {}, clock(at_s, 1)), html("span", { class: phase ? "phase" : "" }, text));
    button.onclick = () => seek(at_s);
    return html("li", {}, button);
  };
  const note = !found.length ? "None." : found.length > MAX_LISTED ? `${found.length - MAX_LISTED} more. Type to find them.` : "";
  byId("search").hidden = session.markers.length <= SEARCHABLE;
  byId("markers").replaceChildren(...found.slice(0, MAX_LISTED).map(item), html("li", { class: "quiet" }, note));
}

function tellOfJob({ running, share, failure, results }) {
  byId("working").hidden = !running;
  byId("analyse").disabled = byId("export").disabled = running;
  if (share === null) byId("progress").removeAttribute("value");
  else byId("progress").value = share;
  byId("failure").textContent = failure ?? "";
  const item = ({ title, url, path }) => html("li", {}, html("a", { href: url, target: "_blank" }, title), path);
  if (!running || !byId("results").children.length) byId("results").replaceChildren(...results.toReversed().map(item));
}

const faster = (count) => (byId("speed").selectedIndex = Math.max(0, Math.min(byId("speed").selectedIndex + count, SPEEDS.length - 1)));
const CLICKS = {
  play: () => play(), back: () => step(-1), forward: () => step(1),
  from: () => choose([time_s, stretch?.[1] > time_s ? stretch[1] : session.duration_s]),
  to: () => choose([stretch?.[0] < time_s ? stretch[0] : 0, time_s]),
  whole: () => choose(null) ?? timeline.look(0, session.duration_s),
  analyse: () => send({ do: "analyse" }), cancel: () => send({ do: "cancel" }),
  export: () => send({ do: "export", stretch: stretch ?? [0, session.duration_s], trail_s: Number(byId("trail").value), display: board.enlarged, faces: byId("with-face").checked }),
};
const KEYS = {
  " ": CLICKS.play, i: CLICKS.from, o: CLICKS.to, a: CLICKS.whole, "+": () => faster(1), "=": () => faster(1), "-": () => faster(-1),
  arrowleft: (shift) => (shift ? seek(time_s - JUMP_S) : step(-1)), arrowright: (shift) => (shift ? seek(time_s + JUMP_S) : step(1)),
  home: () => seek(0), end: () => seek(session.duration_s),
  pageup: () => seek(session.markers.findLast((marker) => marker.time_s < time_s - (playing ? 1 : 0))?.time_s ?? 0),
  pagedown: () => seek(session.markers.find((marker) => marker.time_s > time_s)?.time_s ?? session.duration_s),
};

for (const [id, act] of Object.entries(CLICKS)) byId(id).onclick = () => session && act();
addEventListener("keydown", (event) => {
  const act = KEYS[event.key?.toLowerCase()];
  if (!act || !session || isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act(event.shiftKey);
});
// Space plays and pauses, whichever button was clicked last. Enter presses that one.
addEventListener("keyup", (event) => void (event.key === " " && !isTyping(event) && event.preventDefault()));
byId("speed").replaceChildren(...SPEEDS.map((speed) => new Option(`${speed}×`, speed, speed === 1, speed === 1)));
for (const id of ["speed", "trail"]) byId(id).onchange = ({ target }) => target.blur() ?? moment.ask();
byId("search").oninput = listMarkers;
board.addEventListener("fit", () => moment.ask());
