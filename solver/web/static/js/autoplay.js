// Moves that the page makes by itself: the computer's replies, and the best line.

import { played } from "./changes.js";
import { anyOf } from "./die.js";

const REPLY_MILLISECONDS = 450;
const LINE_MILLISECONDS = 550;
const UNHURRIED_PLIES = 25;

export class Autoplay {
  #lineStart = 0;
  #planned = null;

  constructor(state) {
    this.state = state;
  }

  toggleLine() {
    const { at, atEnd, isPlayingLine } = this.state;
    this.#lineStart = at;
    this.state.set({ isPlayingLine: !isPlayingLine, isPaused: !atEnd, clicked: [] });
  }

  /** Call it after every change. A move that is still due keeps its time. */
  plan() {
    const { state } = this;
    if (state.isPlayingLine && !state.isBusy && this.#isLineOver()) {
      return state.set({ isPlayingLine: false });
    }
    const isReplyDue = state.isComputersTurn() && !state.isPaused;
    const due = !state.isBusy && (state.isPlayingLine || isReplyDue) ? state.ply : null;
    if (due === this.#planned?.due) return;
    clearTimeout(this.#planned?.timer);
    this.#planned = { due, timer: due && setTimeout(() => this.#move(), this.#delay()) };
  }

  #delay() {
    const { isPlayingLine, at, ply } = this.state;
    if (!isPlayingLine) return REPLY_MILLISECONDS;
    const length = at + (ply.scene.outcome.remoteness ?? 0);
    return LINE_MILLISECONDS * Math.min(1, UNHURRIED_PLIES / length);
  }

  /** Best play in a game with loops may never end, so the line stops where it comes round. */
  #isLineOver() {
    const { plies, at, ply, hasBestMove } = this.state;
    const { outcome, position } = ply.scene;
    const earlier = plies.slice(this.#lineStart, at).map(({ scene }) => scene.position);
    return !hasBestMove || (earlier.includes(position) && outcome.remoteness === null);
  }

  async #move() {
    const { state } = this;
    const { move } = this.#choose();
    if (!(await state.change(() => played(state, move), "computer"))) state.set({ isPaused: true });
  }

  /** Of moves that are as good, the line's own, which loses none of the later ones. */
  #choose() {
    const { moves, mistakes, isPlayingLine, nextPlayed } = this.state;
    const bad = moves.filter((move) => move.mistake);
    const errs = !isPlayingLine && bad.length > 0 && 100 * Math.random() < mistakes;
    const candidates = errs ? bad : moves.filter((move) => move.best);
    if (candidates.includes(nextPlayed)) return nextPlayed;
    return isPlayingLine ? candidates[0] : anyOf(candidates);
  }
}
