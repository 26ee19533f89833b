// Who and what a recording is of, its start and its end, and markers.

import { byId, clock, html } from "./draw.js";

const KEPT_MARKERS = 6;
const PICTURES = { none: {}, video: { video: true }, images: { frames: true } };

export function recordingPanel(_, send, { records, seats }) {
  const label = (seat) => (seat ? `Participant, ${seat}` : "Participant");
  const people = seats.map((seat) => html("input", { placeholder: label(seat), "aria-label": label(seat), autocomplete: "off" }));
  const fields = [...people, byId("condition"), byId("notes")];
  let shown, recent = [];

  byId("participants").replaceChildren(...people);
  byId("session").hidden = !records;
  byId("no-recorder").hidden = records;
  byId("record").onclick = () => {
    const names = people.map(({ value }) => value.trim());
    const who = seats.length > 1 ? { participants: Object.fromEntries(seats.map((seat, index) => [seat, names[index]])) } : { participant: names[0] };
    send({ do: "start_recording", request: { ...who, condition: byId("condition").value.trim(), notes: byId("notes").value.trim(), ...PICTURES[byId("pictures").value] } });
  };
  byId("stop").onclick = () => send({ do: "stop_recording" });

  /** The latest texts become buttons, since an instructor sends the same few again and again. */
  const mark = (text) => {
    send({ do: "add_marker", request: { text } });
    if (!recent.includes(text)) recent = [...recent, text].slice(-KEPT_MARKERS);
    byId("again").replaceChildren(...recent.map((each) => Object.assign(html("button", { class: "again", title: "Send it again" }, each), { onclick: () => mark(each) })));
  };
  byId("marking").onsubmit = (event) => {
    event.preventDefault();
    const text = byId("marker").value.trim();
    if (text) mark(event.submitter?.id === "phase" && !/^phase:/i.test(text) ? `phase:${text}` : text);
    byId("marker").value = "";
  };

  return ({ status: { recording }, participants, recorded_s, recording_notice }) => {
    const active = Boolean(recording?.active);
    if (active && shown !== (shown = recording.folder)) { // another page or a program may have started it
      [...participants, recording.condition, recording.notes].forEach((text, index) => (fields[index].value = text ?? ""));
    }
    if (!active && shown) [shown, byId("notes").value] = [null, ""]; // they were about that run
    for (const field of [...fields, byId("pictures")]) field.disabled = active;
    [byId("record").hidden, byId("stop").hidden] = [active, !active];
    byId("recorded").textContent = active ? `● ${clock(recorded_s)} · ${recording.markers} markers` : "";
    Object.assign(byId("recording-notice"), { textContent: recording_notice?.text ?? "", className: recording_notice?.kind ?? "" });
  };
}
