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

/** Explains the badges, under the board. */
export function showKey(element, scene, isComparing) {
  const entry = (tone, brief, words, best = false) =>
    html("span", {}, badge({ outcome: { tone, brief }, best }), words);
  const values = scene.has_chance
    ? [
        entry("win", "60%", "the chance that the move wins"),
        entry("win", "70%", "solid: a best move", true),
      ]
    : [
        entry("win", "W3", "wins in 3 plies (turns)"),
        entry("draw", "D9", "draws in 9"),
        entry("loss", "L4", "loses in 4"),
        entry("win", "W1", "solid: a best move", true),
      ];
  const differs =
    isComparing &&
    html("span", {}, html("i", { class: "differs-sample" }, "≠"), "the variants differ");
  fill(element, scene.outcome && [...values, differs]);
}
