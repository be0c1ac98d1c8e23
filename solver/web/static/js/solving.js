// Offers to solve a game that has no table, and follows the solve.

import { cancelSolve, solveStatus, startSolve } from "./api.js";
import { button, fill, html, pause } from "./dom.js";

const POLL_MILLISECONDS = 250;

function timeLeft(seconds) {
  if (seconds === null) return "";
  return seconds < 90
    ? `, about ${Math.ceil(seconds)} s left`
    : `, about ${Math.round(seconds / 60)} min left`;
}

export class SolvePanel {
  element = html("div", { class: "solve", hidden: true });
  #game = null;
  #problem = null;
  #latest = 0;
  // These stay put while a solve runs, so that an update cannot swallow a click on Cancel.
  #words = html("p", { role: "status" });
  #bar = html("progress", { "aria-label": "Progress of the solve" });
  #cancel = button("Cancel", () => this.#follow(cancelSolve));

  constructor({ onSolved, onSmaller }) {
    this.onSolved = onSolved;
    this.onSmaller = onSmaller;
  }

  /** Null hides the panel. `problem` says why a table that is there cannot be used. */
  show(game, problem) {
    if (game === this.#game && problem === this.#problem) return;
    [this.#game, this.#problem] = [game, problem];
    this.#latest += 1;
    this.element.hidden = !game;
    if (!game) return;
    this.#offer({});
    this.#follow(solveStatus);
  }

  async #follow(firstCall) {
    const mine = ++this.#latest;
    const { name } = this.#game;
    try {
      let status = await firstCall(name, Boolean(this.#problem));
      const isWatched = firstCall !== solveStatus || status.state === "running";
      while (mine === this.#latest && status.state === "running") {
        this.#showProgress(status);
        await pause(POLL_MILLISECONDS);
        status = await solveStatus(name);
      }
      if (mine !== this.#latest) return;
      if (status.state === "done" && isWatched) this.onSolved();
      else if (isWatched || status.state === "failed") this.#offer(status);
    } catch (error) {
      if (mine === this.#latest) this.#offer({ state: "failed", message: error.message });
    }
  }

  #showProgress({ stage, share, seconds_left }) {
    const percent = share === null ? "" : `: ${Math.floor(100 * share)}%`;
    this.#words.textContent = `${stage}${percent}${timeLeft(seconds_left)}`;
    if (share === null) this.#bar.removeAttribute("value");
    else this.#bar.value = share;
    if (!this.#cancel.isConnected) fill(this.element, this.#words, this.#bar, this.#cancel);
  }

  #offer({ state, message, is_too_big }) {
    const { smaller, is_known_too_big } = this.#game;
    const problem = state === "failed" ? message : this.#problem;
    const lead =
      state === "cancelled" ? "The solve was cancelled." : "This game is not solved yet.";
    fill(
      this.element,
      problem
        ? html("p", { class: "problem", role: "alert" }, problem)
        : html("p", {}, html("strong", {}, lead), " Solve it to see the value of every move."),
      button(this.#problem ? "Solve it again" : "Solve", () => this.#follow(startSolve), {
        class: !is_too_big && "primary",
      }),
      smaller &&
        (is_too_big || is_known_too_big) &&
        button(`Try ${smaller} instead`, () => this.onSmaller(smaller), {
          class: is_too_big && "primary",
        }),
    );
  }
}
