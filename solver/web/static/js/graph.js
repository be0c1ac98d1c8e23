// The value of the game at each ply: above the middle line X stands better, below it O.

import { fill, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, MARGIN] = [360, 104, 48, 9];
const FEWEST_PLIES = 8;
const MOST_DOTS = 60;

export function showGraph(element, plies, at, onGoTo) {
  const isValued = ({ scene }) => scene.outcome; // with no table, only what has been analysed
  if (!plies.some(isValued)) return fill(element);
  const x = (number) =>
    LEFT + ((WIDTH - LEFT - MARGIN) * number) / Math.max(plies.length - 1, FEWEST_PLIES);
  const y = (standing) => HEIGHT / 2 - standing * (HEIGHT / 2 - MARGIN);
  const band = (kind, top) =>
    svg("rect", {
      class: kind,
      x: LEFT - 6,
      y: top,
      width: WIDTH - LEFT + 6,
      height: HEIGHT / 2 - 1,
      rx: 6,
    });
  const label = (text, standing) => svg("text", { x: 0, y: y(standing) }, text);
  const dot = ({ scene, played }, number) =>
    scene.outcome &&
    (plies.length <= MOST_DOTS || number === at || played?.mistake) &&
    svg(
      "circle",
      {
        class: ["dot", number === at && "current", played?.mistake && "mistake"],
        cx: x(number),
        cy: y(scene.standing),
        r: number === at ? 5.5 : 4,
        onclick: () => onGoTo(number),
      },
      svg("title", {}, `${played?.move ?? "Start"}: ${scene.verdict}`),
    );
  const pen = (number) => (number && isValued(plies[number - 1]) ? "L" : "M");
  const steps = plies.map((ply, number) =>
    isValued(ply) ? `${pen(number)}${x(number)},${y(ply.scene.standing)}` : "",
  );
  return fill(
    element,
    svg(
      "svg",
      {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        role: "img",
        "aria-label": "The value of the game at each turn",
      },
      band("for-cross", 0),
      band("for-nought", HEIGHT / 2 + 1),
      [label("X wins", 0.8), label("draw", 0), label("O wins", -0.8)],
      svg("path", { d: steps.join("") }),
      plies.map(dot),
    ),
  );
}
