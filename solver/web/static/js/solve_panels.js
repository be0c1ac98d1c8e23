// The offer to solve a game that has no table, and the progress of a solve.
// Their buttons stay put, so that an update takes neither a click nor the focus.

import { addressOf } from "./address.js";
import { button, fill, html, showMessage } from "./dom.js";

function timeLeft(seconds) {
  if (seconds === null) return "";
  return seconds < 90
    ? `, about ${Math.ceil(seconds)} s left`
    : `, about ${Math.round(seconds / 60)} min left`;
}

class Progress {
  #words = html("p", { role: "status" });
  #bar = html("progress", { "aria-label": "Progress of the solve" });

  constructor(onCancel) {
    const cancel = button("Cancel", onCancel);
    this.element = html("div", { class: "parts", hidden: true }, this.#words, this.#bar, cancel);
  }

  show({ state, game, stage, share, seconds_left }) {
    this.element.hidden = state !== "running";
    if (this.element.hidden) return;
    const percent = share === null ? "" : `: ${Math.floor(100 * share)}%`;
    showMessage(this.#words, `Solving ${game}. ${stage}${percent}${timeLeft(seconds_left)}`);
    if (share === null) this.#bar.removeAttribute("value");
    else this.#bar.value = share;
  }
}

/** In a variant's pane. */
export class SolvePanel {
  #lead = html("p");
  #problem = html("p", { class: "problem", role: "alert" });

  constructor({ onSolve, onCancelSolve, onSmaller }) {
    this.progress = new Progress(onCancelSolve);
    this.start = button("", onSolve);
    this.smaller = button("", () => onSmaller(this.smaller.value));
    this.offer = html("div", { class: "parts" }, this.#lead, this.#problem, this.start, this.smaller);
    this.element = html("div", { class: "solve", hidden: true }, this.offer, this.progress.element);
  }

  show(game, scene, latest) {
    this.element.hidden = !scene || Boolean(scene.outcome);
    if (this.element.hidden) return;
    const solve = latest.game === game.name ? latest : {};
    this.progress.show(solve);
    this.offer.hidden = solve.state === "running";
    const problem = solve.state === "failed" ? solve.message : scene.problem;
    const lead =
      solve.state === "cancelled" ? "The solve was cancelled." : "This game is not solved yet.";
    showMessage(this.#problem, problem);
    showMessage(this.#lead, !problem && `${lead} Solve it for hints, and to play the computer.`);
    showMessage(this.start, scene.problem ? "Solve it again" : "Solve");
    this.start.classList.toggle("primary", !solve.is_too_big);
    const isTooBig = solve.is_too_big || game.is_known_too_big;
    showMessage(this.smaller, isTooBig && game.smaller && `Try ${game.smaller} instead`);
    this.smaller.value = game.smaller;
    this.smaller.classList.toggle("primary", Boolean(solve.is_too_big));
  }
}

/** On every page: the solve of a game that no pane shows. */
export class OtherSolve {
  #ending = html("p", { role: "status" });
  #link = html("a", {}, "Open it");

  constructor(element, solves) {
    this.progress = new Progress(() => solves.cancel());
    this.ended = html(
      "div",
      { class: "parts" },
      this.#ending,
      this.#link,
      button("Dismiss", () => solves.dismiss()),
    );
    this.element = fill(element, this.progress.element, this.ended);
  }

  show({ solve, game, beside, ply }) {
    const hasPanel = (variant, scene) =>
      variant?.name === solve.game && scene && !(scene.outcome && solve.state === "running");
    const isInPane = hasPanel(game, ply?.scene) || hasPanel(beside, ply?.beside);
    const ending = {
      done: `${solve.game} is solved.`,
      failed: `${solve.game} was not solved. ${solve.message}`,
    }[solve.state];
    this.element.hidden = isInPane || !(ending || solve.state === "running");
    this.progress.show(isInPane ? {} : solve);
    this.ended.hidden = !ending;
    showMessage(this.#ending, ending);
    this.#link.href = addressOf({ game: solve.game });
  }
}
