// Values as badges. A letter says what the colour says, and a best move's badge is solid.

import { fill, html } from "./dom.js";

export function badge({ outcome, best }) {
  if (!outcome) return null;
  return html(
    "span",
    { class: ["badge", "hint", outcome.tone, best && "best"], title: outcome.words },
    outcome.brief,
  );
}

/** For each kind of game: a badge's tone, its text, its meaning, and whether it is a best move's. */
const KEYS = {
  plies: [
    ["win", "W3", "wins in 3 plies (turns)"],
    ["draw", "D9", "draws in 9"],
    ["loss", "L4", "loses in 4"],
    ["win", "W1", "solid: a best move", true],
  ],
  chances: [
    ["win", "60%", "the chance that the move wins"],
    ["win", "70%", "solid: a best move", true],
  ],
  points: [
    ["win", "+2", "ends 2 points ahead, with those scored so far"],
    ["loss", "-1", "ends 1 behind"],
    ["win", "+3", "solid: a best move", true],
  ],
};

/** Explains the badges, under the board. */
export function showKey(element, scene, isComparing) {
  const kind = scene.has_chance ? "chances" : scene.is_scored ? "points" : "plies";
  const values = KEYS[kind].map(([tone, brief, words, best]) =>
    html("span", {}, badge({ outcome: { tone, brief }, best }), words),
  );
  const differs =
    isComparing &&
    html("span", {}, html("i", { class: "differs-sample" }, "≠"), "the variants differ");
  fill(element, scene.outcome && [...values, differs]);
}
