// Draws the view from the simulated chair and its course from above, and sends the buttons.
import { byId } from "./draw.js";
import { connect, silenceAlarm } from "./socket.js";

const EYES_M = 1.2, CEILING_M = 2.5, POSTER_M = 0.3, PATIENCE_MS = 2000;
const HORIZON = 0.36, LOW = 0.94; // shares of the page's height
const TARGETS = {
  NO_LOOK_AHEAD: [HORIZON, "Look here for a second"],
  NO_STOP_LOOK: [LOW, "Now look here, or lower, for a second"],
};
const [view, plan, status, target, arm, numbers] = ["view", "plan", "status", "target", "arm", "numbers"].map(byId);
const tan = (degrees) => Math.tan(degrees * Math.PI / 180);
let course, armed = false, reported;

/** Where the picture lies on its screen, in shares of that. The browser's bars are taken to be above the page. */
function placement() {
  const zoom = outerWidth / innerWidth, height = zoom * innerHeight, focal = outerWidth / 2 / course.halfView;
  const origin = (free, size) => Math.round((free ?? 0) / size) * size; // of this screen, among several
  const full = outerWidth === screen.width && Math.abs(height - screen.height) < 2;
  const left = full ? 0 : screenX - origin(screen.availLeft, screen.width);
  const top = full ? 0 : screenY - origin(screen.availTop, screen.height) + outerHeight - height;
  return {
    ahead: [(left + outerWidth / 2) / screen.width, (top + HORIZON * height) / screen.height],
    focal: [focal / screen.width, focal / screen.height],
  };
}

function ring(pen, x, y, radius, colour) {
  pen.strokeStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.stroke();
}

function drawView({ depths, met, goal, gaze, line, missing }) {
  if (view.width !== innerWidth || view.height !== innerHeight) [view.width, view.height] = [innerWidth, innerHeight];
  const pen = view.getContext("2d"), middle = view.width / 2, focal = middle / course.halfView;
  const level = HORIZON * view.height, column = view.width / depths.length;
  pen.fillStyle = "#12171e";
  pen.fillRect(0, 0, view.width, level);
  pen.fillStyle = "#232b35";
  pen.fillRect(0, level, view.width, view.height);
  depths.forEach((depth, n) => {
    const [x, y] = met[n], scale = focal / depth, stripe = Math.floor(2 * (x + y) + 0.01) & 1;
    pen.fillStyle = `hsl(210 18% ${14 + 70 / (1.5 + depth) + 3 * stripe}%)`;
    pen.fillRect(n * column, level - (CEILING_M - EYES_M) * scale, column + 1, CEILING_M * scale);
    pen.fillStyle = "#e5b04b";
    if (course.posters.some(([px, py]) => Math.hypot(px - x, py - y) < POSTER_M)) pen.fillRect(n * column, level - 0.5 * scale, column + 1, 0.8 * scale);
  });
  pen.lineWidth = 4;
  const goalX = middle - focal * goal[1] / goal[0];
  if (goal[0] > 0.3 && goal[0] < depths[Math.floor(goalX / column)]) ring(pen, goalX, level, 0.25 * focal / goal[0], "#4cc38a");
  if (!missing) {
    const top = level - focal * tan(line);
    pen.fillStyle = "#f0716a26";
    pen.fillRect(0, top, view.width, view.height);
    pen.fillStyle = "#f0716a";
    pen.fillRect(0, top, view.width, 2);
    Object.assign(pen, { font: "600 20px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    pen.fillText("Look here to stop", middle, Math.max(LOW * view.height, top + 20));
  }
  if (gaze) ring(pen, middle + focal * tan(gaze[0]), level - focal * tan(gaze[1]), 22, "#5cb3e6");
}

function drawPlan({ place, heading }) {
  const pen = plan.getContext("2d"), [[left, right], [bottom, top]] = course.bounds;
  const scale = 0.94 * Math.min(plan.width / (right - left), plan.height / (top - bottom));
  pen.reset();
  pen.setTransform(scale, 0, 0, -scale, (plan.width - scale * (left + right)) / 2, (plan.height + scale * (bottom + top)) / 2);
  pen.lineWidth = 3 / scale;
  pen.strokeStyle = "#8b98a7";
  pen.stroke(course.outline);
  ring(pen, ...course.goal, 0.4, "#4cc38a");
  for (const poster of course.posters) ring(pen, ...poster, 0.1, "#e5b04b");
  pen.translate(...place);
  pen.rotate(heading);
  pen.fillStyle = "#5cb3e6";
  pen.fillRect(-course.rear, -course.width / 2, course.rear + course.front, course.width);
}

function setCourse(given) {
  const extent = (axis) => given.walls.flat().reduce(([low, high], end) => [Math.min(low, end[axis]), Math.max(high, end[axis])], [Infinity, -Infinity]);
  course = { ...given, bounds: [extent(0), extent(1)], outline: new Path2D(given.walls.map(([from, to]) => `M${from}L${to}`).join("")) };
  byId("where").textContent = given.screen
    ? `Keep this page on screen ${given.screen}; the ring is truest at full screen.`
    : "The rig has no screen, so this one is taken to span 30°, straight ahead.";
}

function say(text, kind) {
  if (status.textContent !== text) status.textContent = text;
  status.className = kind;
}

function showState(state) {
  if (state.arrived) say("Goal reached. Arm to ride again.", "good");
  else if (state.stop) say(`Stopped: ${state.stop}`, "warning");
  else say(state.speed > 0 || Math.abs(state.turn) > 1 ? "Driving" : "Waiting for a steady look", "good");
  arm.disabled = armed || Boolean(state.missing);
  target.hidden = !state.missing;
  if (state.missing) [target.style.top, target.textContent] = [`${100 * TARGETS[state.missing][0]}%`, TARGETS[state.missing][1]];
  const [speed, turning] = state.weights.map((weight) => Math.round(100 * weight));
  numbers.textContent = `${state.speed.toFixed(2)} m/s, ${Math.abs(state.turn).toFixed(0)}°/s ${state.turn < 0 ? "right" : "left"}
    Yours: ${speed}% speed, ${turning}% turn
    Goals reached: ${state.arrivals}`;
}

const heard = silenceAlarm(PATIENCE_MS, () => {
  if (!status.textContent.startsWith("Stopped")) say("Stopped: no connection to the simulator", "warning");
  [numbers.textContent, arm.disabled] = ["", true];
});
const send = connect("chair", (state) => {
  heard();
  if (state.course) return setCourse(state.course);
  const now = placement();
  if (!state.placed || reported !== JSON.stringify(now)) send({ placement: now });
  [armed, reported] = [state.armed, JSON.stringify(now)];
  showState(state);
  drawView(state);
  drawPlan(state);
});
// No button keeps the focus, or the Space or Enter that stops the chair would press it again.
for (const name of ["arm", "disarm", "restart", "show", "fill"]) {
  byId(name).onclick = ({ currentTarget }) => {
    currentTarget.blur();
    if (name === "fill") document.documentElement.requestFullscreen();
    else send(name);
  };
}
addEventListener("keydown", (event) => {
  send("disarm");
  if (!armed && !event.repeat) return;
  event.preventDefault();
  document.activeElement.blur();
});
