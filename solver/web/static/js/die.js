// Chance: throwing the die, and showing what was thrown.

import { button, html, svg } from "./dom.js";

const PIPS = [[4], [2, 6], [2, 4, 6], [0, 2, 6, 8], [0, 2, 4, 6, 8], [0, 2, 3, 5, 6, 8]];

export const anyOf = (items) => items[Math.floor(Math.random() * items.length)];

/** The named throw, or one at random by weight, with a face that gives it. Null if no chance. */
export function throwDie(throws, name) {
  let left = Math.random() * throws.reduce((sum, each) => sum + each.weight, 0);
  const thrown = throws.find((each) => (name ? each.name === name : (left -= each.weight) < 0));
  return thrown ? { ...thrown, face: anyOf(thrown.faces) } : null;
}

function drawDie(face) {
  const pip = (at) =>
    svg("circle", { cx: 27 + (at % 3) * 23, cy: 27 + Math.floor(at / 3) * 23, r: 9 });
  return svg(
    "svg",
    { class: "die", viewBox: "0 0 100 100", role: "img", "aria-label": `The die shows ${face}` },
    svg("rect", { x: 3, y: 3, width: 94, height: 94, rx: 20 }),
    PIPS[face - 1].map(pip),
  );
}

/** What was thrown. With `onThrow`, the other throws can be looked at too. */
export function drawThrow(throws, thrown, onThrow) {
  const other = ({ name }) =>
    button(`See ${name}`, () => onThrow(throwDie(throws, name)), { class: "quiet" });
  return [
    thrown.face && drawDie(thrown.face),
    html("span", {}, "The throw gives ", html("strong", {}, thrown.name)),
    ...(onThrow ? throws.filter((each) => each.name !== thrown.name).map(other) : []),
  ];
}
