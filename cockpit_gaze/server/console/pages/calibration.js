// Profiles, the target pages, and calibration from start to accept or redo.

import { byId, figure, figures, html } from "./draw.js";

export function calibrationPanel(rig, send, { keeps_profiles, plays_recording }) {
  const pages = rig.screens.map(({ number, name }) => {
    const use = html("input", { type: "checkbox", checked: "", "aria-label": `Use screen ${number}` }), state = html("span");
    const link = html("a", { href: `screen?number=${number}`, target: "_blank" }, `Screen ${number} ${name}`.trim());
    return { number, use, state, item: html("li", {}, use, " ", link, " ", state) };
  });
  const names = (rig.points ?? []).map(({ name }) => name);
  const usePoints = html("input", { type: "checkbox", ...(names.length && !pages.length ? { checked: "" } : {}) });
  const pointsItem = names.length ? [html("li", {}, html("label", {}, usePoints, ` Named points (${names.length})`))] : [];
  const chosen = () => pages.filter(({ use }) => use.checked).map(({ number }) => number);
  const targets = () => ({ screens: chosen(), points: usePoints.checked ? names : [] });
  const noTargets = () => !chosen().length && !usePoints.checked;
  const command = (name, request = {}) => send({ do: name, request });
  const points = () => (!byId("long").checked ? 0 : chosen().length === 1 ? 16 : 9);
  const calibrate = (person) => command("calibrate", { ...targets(), person, points_per_screen: points() });
  const agreed = () => !latest.outcome?.pending || confirm("This discards the calibration that is not yet accepted. Go on?");
  let latest, listed, told;

  byId("length").hidden = !rig.lamps_mm?.length || !pages.length; // without lamps it is always long
  byId("pages").replaceChildren(...pages.map(({ item }) => item), ...pointsItem);
  byId("calibrate").onclick = () => agreed() && calibrate(byId("person").value.trim());
  byId("redo").onclick = () => calibrate(latest.outcome?.person ?? "");
  for (const name of ["validate", "check_drift"]) byId(name).onclick = () => agreed() && command(name, targets());
  for (const name of ["begin", "cancel"]) byId(name).onclick = () => command(name);
  byId("profile").onchange = ({ target }) => {
    command("set_profile", { name: target.value });
    listed = null; // so that the list shows what the server made of it
  };
  byId("decision").onsubmit = (event) => {
    event.preventDefault();
    const name = byId("name").value.trim(), replace = latest.profiles.some((each) => each.toLowerCase() === name.toLowerCase());
    const question = `Replace the profile "${name}" with this calibration (${latest.outcome.byline})?`;
    if (!replace || confirm(question)) command("accept", { calibration_id: latest.result.calibration_id, name, replace });
  };

  return (update) => {
    const { status, profiles, outcome, result, failure, ours } = (latest = update), busy = Boolean(status.activity);
    if (listed !== (listed = JSON.stringify([profiles, status.profile, status.calibrated]))) {
      const none = new Option(status.calibrated && !status.profile ? "(not saved)" : "(none)", "");
      byId("profile").replaceChildren(none, ...profiles.map((name) => new Option(name, name, false, name === status.profile)));
    }
    for (const { number, state } of pages) {
      state.textContent = update.pages[number] ?? "is ready";
      state.className = update.pages[number] ? "quiet" : "good";
    }
    const demo = status.playback && !keeps_profiles;
    byId("unavailable").textContent = plays_recording ? "A clip is playing, so nobody can look at targets. To calibrate yourself, run serve with --rig."
      : status.playback ? "A camera's source is a file or an emulator, so nobody can look at targets. To calibrate yourself, name live cameras in the rig file."
      : keeps_profiles ? "" : "This server keeps no profiles, so it cannot calibrate.";
    byId("start").hidden = demo;
    for (const id of ["validate", "check_drift"]) byId(id).disabled = demo || busy || noTargets();
    for (const id of ["calibrate", "person", "long", "redo"]) byId(id).disabled = !keeps_profiles || busy || noTargets();
    byId("calibrate").classList.toggle("primary", keeps_profiles && !status.playback && !outcome?.pending);
    byId("profile").disabled = !keeps_profiles || busy;
    byId("running").hidden = !ours;
    byId("begin").hidden = !status.activity?.includes("space key");
    byId("activity").textContent = status.activity ?? "";
    byId("failure").textContent = failure ?? "";
    byId("result").hidden = byId("warnings").hidden = !outcome || busy;
    if (outcome && told !== (told = JSON.stringify(outcome))) tell(outcome, result?.validation);
  };
}

function tell({ verdict, kind, byline, person, pending }, validation) {
  Object.assign(byId("verdict"), { textContent: verdict, className: kind });
  byId("byline").textContent = byline;
  const errors = validation?.targets.map((each) => each.quality.accuracy_deg).filter((each) => each != null);
  figures(byId("quality"), !validation ? [] : [
    ["Accuracy", figure(validation.quality.accuracy_deg, 2, "°")],
    ["Worst", figure(errors.length ? Math.max(...errors) : null, 2, "°")],
    ["Precision", figure(validation.quality.precision_rms_deg, 2, "°")],
    ["Data loss", figure(100 * validation.quality.data_loss, 0, "%")],
  ]);
  byId("warnings").replaceChildren(...(validation?.warnings ?? []).map((text) => html("li", {}, text)));
  byId("decision").hidden = !pending;
  byId("accept").classList.toggle("primary", kind !== "bad");
  byId("redo").classList.toggle("primary", kind === "bad");
  if (pending) [byId("name").value, byId("person").value] = [person ?? "", ""]; // no name is left for the next person
}
