// The gaze on each display and in plan, over the areas, which can be drawn here, and the latest validation's misses.

import { AreaEditor } from "./areas.js";
import { DisplayBoard } from "./displays.js";
import { byId, svg } from "./draw.js";
import { planView } from "./plan.js";

const TRAIL = 20; // samples
const pixel = ({ x_px, y_px }) => [x_px, y_px];

/** Is made once, and outlives a restart of the server. An update has the layout only when that has changed. */
export function cockpitPanel(send) {
  const board = new DisplayBoard(byId("screens"));
  const editor = new AreaEditor(byId("areas"), board, (change) => send({ do: "change_area", request: change }));
  let plan;

  return ({ layout, area_failure, looks, sample, result }, history) => {
    if (layout) {
      board.rows = layout.rows;
      byId("screens").parentNode.hidden = !layout.rows.length;
      editor.update(layout, area_failure);
      plan = planView(byId("plan"), layout);
    }
    plan(looks);
    for (const view of board.views.values()) {
      const own = (point) => point && point.screen === view.number;
      const misses = (result?.validation.targets ?? []).filter(({ target }) => own(target)).flatMap(({ target, gaze }) => [
        view.dot(pixel(target), 5, "outline"),
        ...(gaze ? [svg("path", { class: "miss", d: `M${pixel(target)}L${pixel(gaze)}` }), view.dot(pixel(gaze), 2.2, "miss solid")] : []),
      ]);
      const trail = sample ? history.slice(-TRAIL).map(({ point }) => point).filter(own) : [];
      view.show(looks, [...misses, ...trail.map((point) => view.dot(pixel(point), 2.2, "gaze solid trail"))]);
    }
  };
}
