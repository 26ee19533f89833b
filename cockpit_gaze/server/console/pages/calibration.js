// Profiles, the target pages, and calibration from start to accept or redo.

import { byId, figure, figures, html } from "./draw.js";

export function calibrationPanel(rig, send) {
  const pages = rig.screens.map(({ number, name }) => {
    const use = html("input", { type: "checkbox", checked: "", "aria-label": `Use screen ${number}` }), state = html("span");
    const link = html("a", { href: `screen?number=${number}`, target: "_blank" }, `Screen ${number} ${name}`.trim());
    return { number, use, state, item: html("li", {}, use, " ", link, " ", state) };
  });
  const chosen = () => pages.filter(({ use }) => use.checked).map(({ number }) => number);
  const command = (name, request = {}) => send({ do: name, request });
  let latest, listed, told;

  byId("pages").replaceChildren(...pages.map(({ item }) => item));
  byId("calibrate").onclick = byId("redo").onclick = () => command("calibrate", { screens: chosen() });
  const agreed = () => !latest.result?.open || confirm("This measures the profile in use, and discards the calibration that is not yet accepted. Go on?");
  byId("validate").onclick = () => agreed() && command("validate", { screens: chosen() });
  byId("check_drift").onclick = () => agreed() && command("check_drift", chosen().length === pages.length ? {} : { screen: chosen()[0] });
  for (const name of ["begin", "cancel"]) byId(name).onclick = () => command(name);
  byId("profile").onchange = ({ target }) => {
    command("set_profile", { name: target.value });
    listed = null; // so that the list shows what the server made of it
  };
  byId("decision").onsubmit = (event) => {
    event.preventDefault();
    const name = byId("name").value.trim(), replace = latest.profiles.some((each) => each.toLowerCase() === name.toLowerCase());
    if (!replace || confirm(`Replace the profile "${name}"?`)) command("accept", { calibration_id: latest.result.calibration_id, name, replace });
  };

  return (update) => {
    const { status, profiles, result, failure, ours } = (latest = update), busy = Boolean(status.activity);
    if (listed !== (listed = JSON.stringify([profiles, status.profile, status.calibrated]))) {
      const none = new Option(status.calibrated && !status.profile ? "(not saved)" : "(none)", "");
      byId("profile").replaceChildren(none, ...profiles.map((name) => new Option(name, name, false, name === status.profile)));
    }
    for (const { number, state } of pages) {
      state.textContent = update.pages[number] ?? "is ready";
      state.className = update.pages[number] ? "quiet" : "good";
    }
    for (const control of byId("start").children) control.disabled = busy || !chosen().length;
    byId("profile").disabled = busy;
    byId("redo").disabled = !chosen().length;
    byId("running").hidden = !ours;
    byId("begin").hidden = !status.activity?.includes("space key");
    byId("activity").textContent = status.activity ?? "";
    byId("failure").textContent = failure ?? "";
    byId("result").hidden = !result || busy;
    if (result && told !== (told = JSON.stringify(result))) tell(result);
  };
}

function tell({ validation: { quality, targets, warnings }, open, calibration_id, passed, limit_deg }) {
  const drift = `Drift check ${passed ? "passed" : "failed"}, at a limit of ${figure(limit_deg, 1, "°")}`;
  byId("verdict").textContent = limit_deg ? drift : `${calibration_id ? (open ? "Not yet accepted" : "Accepted") : "Validated"}: ${targets.length} test targets`;
  byId("verdict").className = limit_deg ? (passed ? "good" : "bad") : open ? "warning" : "";
  const errors = targets.map((each) => each.quality.accuracy_deg).filter((each) => each != null);
  figures(byId("quality"), [
    ["Accuracy", figure(quality.accuracy_deg, 2, "°")],
    ["Worst", figure(errors.length ? Math.max(...errors) : null, 2, "°")],
    ["Precision", figure(quality.precision_rms_deg, 2, "°")],
    ["Data loss", figure(100 * quality.data_loss, 0, "%")],
  ]);
  byId("warnings").replaceChildren(...warnings.map((text) => html("li", {}, text)));
  byId("decision").hidden = !open;
}
