// Draws the view from the simulated chair and its course from above, and sends the buttons.
import { byId } from "./draw.js";
import { connect } from "./socket.js";

const EYES_M = 1.2, CEILING_M = 2.5, POSTER_M = 0.3;
const [view, plan, status, arm, restart, numbers] = ["view", "plan", "status", "arm", "restart", "numbers"].map(byId);
const tan = (degrees) => Math.tan(degrees * Math.PI / 180);
let course, armed = false;

function ring(pen, x, y, radius, colour) {
  pen.strokeStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.stroke();
}

function drawView({ depths, met, goal, gaze }) {
  const pen = view.getContext("2d"), focal = view.width / 2, level = view.height / 2, column = view.width / depths.length;
  pen.fillStyle = "#12171e";
  pen.fillRect(0, 0, view.width, level);
  pen.fillStyle = "#232b35";
  pen.fillRect(0, level, view.width, level);
  depths.forEach((depth, n) => {
    const [x, y] = met[n], scale = focal / depth, stripe = Math.floor(2 * (x + y) + 0.01) & 1;
    pen.fillStyle = `hsl(210 18% ${14 + 70 / (1.5 + depth) + 3 * stripe}%)`;
    pen.fillRect(n * column, level - (CEILING_M - EYES_M) * scale, column, CEILING_M * scale);
    pen.fillStyle = "#e5b04b";
    if (course.posters.some(([px, py]) => Math.hypot(px - x, py - y) < POSTER_M)) pen.fillRect(n * column, level - 0.5 * scale, column, 0.8 * scale);
  });
  pen.lineWidth = 4;
  const goalX = focal * (1 - goal[1] / goal[0]);
  if (goal[0] > 0.3 && goal[0] < depths[Math.floor(goalX / column)]) ring(pen, goalX, level, 0.25 * focal / goal[0], "#4cc38a");
  pen.fillStyle = "#f0716a";
  pen.fillRect(0, level - focal * tan(course.stop), view.width, 2);
  if (gaze) ring(pen, focal * (1 + tan(gaze[0])), level - focal * tan(gaze[1]), 22, "#5cb3e6");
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
}

const send = connect("chair", (state) => {
  if (state.course) return setCourse(state.course);
  armed = state.armed;
  arm.textContent = armed ? "Disarm" : "Arm";
  status.textContent = state.stop ? `Stopped: ${state.stop}` : state.speed > 0 ? "Driving" : "Waiting for a steady look";
  status.className = state.stop ? "warning" : "good";
  const [speed, turning] = state.weights.map((weight) => Math.round(100 * weight));
  numbers.textContent = `${state.speed.toFixed(2)} m/s, ${Math.abs(state.turn).toFixed(0)}°/s ${state.turn < 0 ? "right" : "left"}
    Yours: ${speed}% speed, ${turning}% turn
    Goals reached: ${state.arrivals}`;
  drawView(state);
  drawPlan(state);
});
arm.onclick = () => send(armed ? "disarm" : "arm");
restart.onclick = () => send("restart");
addEventListener("keydown", (event) => {
  if (!armed) return;
  event.preventDefault();
  send("disarm");
});
