// Keeps the state's `solve` in step with the server, whichever page started it.

import { cancelSolve, latestSolve, startAnalysis, startSolve } from "./api.js";
import { opened, salvaged } from "./changes.js";
import { pause } from "./dom.js";

const POLL_MILLISECONDS = 250;
const POLLS_SKIPPED_WHEN_IDLE = 8;

export class Solves {
  #orders = 0; // a poll that overlaps a start or a cancel may be out of date
  #isOrdering = false;

  constructor(state) {
    this.state = state;
  }

  start(game, force) {
    return this.#order(game, () => startSolve(game, force));
  }

  /** `line` holds a `position`, and any `moves` whose positions are wanted too. */
  analyse(game, line) {
    return this.#order(game, () => startAnalysis({ game, ...line }));
  }

  cancel() {
    const { game } = this.state.solve;
    return this.#order(game, () => cancelSolve(game));
  }

  dismiss() {
    this.state.set({ solve: { state: "idle" } });
  }

  async watch() {
    for (let turn = 0; ; turn += 1) {
      const isDue = turn % POLLS_SKIPPED_WHEN_IDLE === 0 && !document.hidden;
      if (!this.#isOrdering && (isDue || this.#isRunning)) await this.#poll();
      await pause(POLL_MILLISECONDS);
    }
  }

  get #isRunning() {
    return this.state.solve.state === "running";
  }

  /** An ending that this page did not see come is old news: the rules may be mended by now. */
  async #poll() {
    const [orders, { game }] = [this.#orders, this.state.solve];
    const solve = await latestSolve().catch(({ message }) => ({ game, state: "failed", message }));
    if (orders === this.#orders && (solve.state === "running" || this.#isRunning)) this.#take(solve);
  }

  async #order(game, call) {
    this.#orders += 1;
    this.#isOrdering = true;
    try {
      this.#take({ game, ...(await call()) });
    } catch ({ message }) {
      this.state.set({ problem: { message } });
    } finally {
      this.#isOrdering = false;
    }
  }

  #take(solve) {
    const { state } = this;
    const isReplaced = this.#isRunning && solve.game !== state.solve.game;
    const isOnShow = [state.game?.name, state.beside?.name].includes(solve.game);
    const isDone = isOnShow && solve.state === "done";
    const hasFound = isOnShow && solve.analysis?.done > (state.solve.analysis?.done ?? 0);
    if (state.game && (isReplaced || (isDone && !solve.analysis))) {
      state.change(() => salvaged(state.place)); // the table may show that no game gets here
    } else if (isDone || hasFound) {
      state.change(async () => {
        const { game, beside, plies } = await opened(state.place);
        const { clicked, problem } = state; // the user may be busy with something else
        return { game, beside, plies, clicked, problem };
      });
    }
    state.set({ solve });
  }
}
