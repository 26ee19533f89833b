// Asks for an update whenever the last has been drawn, and hands it to each panel.

import { calibrationPanel } from "./calibration.js";
import { cameraPanel } from "./cameras.js";
import { planPanel, seatPanel } from "./cockpit.js";
import { byId, figure, figures, html, words } from "./draw.js";
import { plotPanel, SPAN_NS } from "./plots.js";
import { screenPanel } from "./screens.js";
import { connect, cover } from "./socket.js";

const PATIENCE_MS = 2000;
let panels = [], history = [], silence;

const send = connect("console", async (update) => {
  clearTimeout(silence);
  if (update.rig) {
    panels = [cameraPanel, screenPanel, planPanel, seatPanel, plotPanel, calibrationPanel].map((panel) => panel(update.rig, send));
    history = [];
  } else {
    history = [...history, ...update.samples].filter(({ time_ns }) => update.now_ns - time_ns < SPAN_NS);
    await Promise.all([health, warnings, ...panels].map((panel) => panel(update, history)));
  }
  requestAnimationFrame(ask);
});

/** A server that hangs, or a cable that is pulled, closes no socket. What is on the page must not pass for live. */
function ask() {
  send({ do: "update" });
  clearTimeout(silence);
  silence = setTimeout(() => document.querySelector(".cover") ?? cover("The server does not answer."), PATIENCE_MS);
}

function health({ status, sample }) {
  const tracking = sample ? words(sample.status, "SAMPLE_STATUS_") : words(status.state, "PIPELINE_STATE_"), { recording } = status;
  figures(byId("health"), [
    ["Tracking", sample?.gaze ? words(sample.method, "GAZE_METHOD_") : tracking, sample?.gaze ? "good" : sample?.head ? "warning" : "bad"],
    ["Uncertainty", figure(sample?.uncertainty_deg, 1, "°")],
    ["Rate", figure(status.rate_hz, 1, " Hz")],
    ["Latency", figure(status.latency_ms, 0, " ms")],
    ["Camera skew", figure(status.skew_ms, 1, " ms")],
    ["Dropped", status.dropped_frame_sets],
    ["Clients", status.clients],
    ["Recording", recording?.error ?? (recording?.active ? recording.folder : "no"), recording?.error ? "bad" : ""],
  ]);
}

/** Changed only when they differ, since a screen reader speaks an alert each time. */
function warnings({ status }) {
  const list = byId("tracker-warnings"), texts = status.warnings.map(({ text }) => text);
  if (list.textContent !== texts.join("")) list.replaceChildren(...texts.map((text) => html("li", {}, text)));
}
