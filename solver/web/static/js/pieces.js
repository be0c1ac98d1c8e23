// The drawings of pieces and arrows. The style sheet gives them each game's look.

import { svg } from "./dom.js";

export const EMPTY = ".";
export const BLOCKED = "#";
export const DOT = "+";

function symbol(mark, pieces) {
  if (pieces === "counters") return null;
  if (mark === "X") return svg("path", { class: "symbol", d: "M32 32L68 68M68 32L32 68" });
  if (mark === "O") return svg("circle", { class: "symbol", cx: 50, cy: 50, r: 20 });
  return svg("text", { x: 50, y: 52 }, mark);
}

function body(pieces) {
  if (pieces === "marks") return null;
  if (pieces === "discs" || pieces === "counters") {
    return svg("circle", { class: "body", cx: 50, cy: 50, r: pieces === "discs" ? 42 : 32 });
  }
  return svg("rect", { class: "body", x: 7, y: 7, width: 86, height: 86, rx: 14 });
}

export function drawPiece(mark, pieces, extraClass) {
  const isDown = pieces === "tiles" && mark !== mark.toUpperCase();
  const shown = isDown ? mark.toUpperCase() : mark;
  const owner = { X: "cross", O: "nought" }[shown];
  return svg(
    "svg",
    {
      class: ["piece", pieces, owner, isDown && "down", extraClass],
      viewBox: "0 0 100 100",
      "aria-hidden": "true",
    },
    body(pieces),
    symbol(shown, pieces),
  );
}

/** It points north until the style sheet turns it. */
export function drawArrow() {
  return svg(
    "svg",
    { class: "arrow", viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: "M8 14V2M3 7l5-5 5 5" }),
  );
}
