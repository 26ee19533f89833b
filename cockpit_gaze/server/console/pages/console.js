// Asks for an update whenever the last has been drawn, and hands it to each panel.

import { calibrationPanel } from "./calibration.js";
import { cameraPanel } from "./cameras.js";
import { byId, figure, figures, html, reading, words } from "./draw.js";
import { plotPanel, SPAN_NS } from "./plots.js";
import { recordingPanel } from "./recording.js";
import { cockpitPanel } from "./screens.js";
import { seatPanel } from "./seat.js";
import { connect, silenceAlarm } from "./socket.js";

const PATIENCE_MS = 2000;
const expectAnswer = silenceAlarm(PATIENCE_MS);
let panels = [], history = [], run, latest;

const send = connect("console", async (update) => {
  expectAnswer(false);
  if (update.rig) {
    if (run && run !== update.run_id) tellOfRestart(latest?.status);
    run = update.run_id;
    panels = [cameraPanel, seatPanel, plotPanel, calibrationPanel, recordingPanel].map((panel) => panel(update.rig, send, update));
    linkSeats(update);
    history = [];
  } else {
    latest = update;
    history = [...history, ...update.samples].filter(({ published_ns }) => update.now_ns - published_ns < SPAN_NS);
    await Promise.all([health, warnings, flightData, cockpit, ...panels].map((panel) => panel(update, history)));
  }
  requestAnimationFrame(ask);
});
const cockpit = cockpitPanel(send);

// The second click of a double click would repeat the command, or hit whichever button has taken the first one's place.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

function ask() {
  send({ do: "update" });
  expectAnswer();
}

/** Cameras, calibration and head position are one seat's. The rest is the whole cockpit's. */
function linkSeats({ seats, seat }) {
  const link = (name, number) => html("a", { href: `?seat=${encodeURIComponent(name)}`, class: `seat-${number}`, "aria-current": name === seat }, name);
  byId("seats").replaceChildren(...(seats.length > 1 ? seats.map(link) : []));
}

function tellOfRestart(before) {
  const lost = [
    before?.profile && `The profile was ${before.profile}.`,
    before?.activity && `What was running (${before.activity}) has ended.`,
    before?.unaccepted_calibration && "The calibration that was not yet accepted is lost.",
  ];
  const seen = html("button", {}, "Dismiss");
  seen.onclick = () => byId("restart").replaceChildren();
  byId("restart").replaceChildren(["The server was restarted.", ...lost.filter(Boolean), ""].join(" "), seen);
}

function health({ status, sample }) {
  const trusted = status.calibrated && !status.warnings.length;
  const tracking = sample ? words(sample.status, "SAMPLE_STATUS_") : words(status.state, "PIPELINE_STATE_"), { recording } = status;
  figures(byId("health"), [
    ["Tracking", sample?.gaze ? words(sample.method, "GAZE_METHOD_") : tracking, sample?.gaze && trusted ? "good" : sample?.head ? "warning" : "bad"],
    ["Profile", status.calibrated ? (status.profile ?? "not saved") : "Not calibrated", status.calibrated ? "" : "bad"],
    ["Uncertainty", figure(sample?.uncertainty_deg, 1, "°")],
    ["Rate", figure(status.rate_hz, 1, " Hz")],
    ["Latency", figure(status.latency_ms, 0, " ms")],
    ["Camera skew", figure(status.skew_ms, 1, " ms")],
    ["Dropped", status.dropped_frame_sets],
    ["Clients", status.clients],
    ["Recording", recording?.error ?? (recording?.active ? recording.folder : "no"), recording?.error ? "bad" : ""],
  ]);
}

/** In a gap there are no values, rather than the last ones. */
function flightData({ status: { flight_data: flight } }) {
  if ((byId("flight-panel").hidden = !flight)) return;
  const counts = [Number(flight.gaps) && `gaps: ${flight.gaps}, of ${flight.total_gap_s.toFixed(1)} s in all`, Number(flight.unreadable_datagrams) && `${flight.unreadable_datagrams} unreadable datagrams`];
  const state = [flight.gap ? `no data (${flight.gap})` : `receiving at ${flight.address}`, ...counts.filter(Boolean)].join("; ");
  Object.assign(byId("flight-state"), { textContent: state, className: flight.gap ? "bad" : "good" });
  figures(byId("flight"), [
    ...(flight.phase ? [["Phase", flight.phase]] : []),
    ...flight.variables.map(({ name, value }) => [name, reading(value)]),
    ...flight.missing.map((name) => [name, "not sent", "warning"]),
  ]);
}

/** Changed only when they differ, since a screen reader speaks an alert each time. */
function warnings({ status }) {
  const list = byId("tracker-warnings"), texts = status.warnings.map(({ text }) => text);
  if (list.textContent !== texts.join("")) list.replaceChildren(...texts.map((text) => html("li", {}, text)));
}
