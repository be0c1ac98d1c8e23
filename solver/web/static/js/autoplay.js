// Moves that the page makes by itself: the table's replies, and the best line.

import { anyOf } from "./die.js";

const REPLY_MILLISECONDS = 450;
const LINE_MILLISECONDS = 550;
const UNHURRIED_PLIES = 25;

export class Autoplay {
  side = ""; // which side the table plays
  mistakeRate = 0;
  isPlayingLine = false;
  #lineStart = 0;
  #timer = null;

  constructor(session, play) {
    this.session = session;
    this.play = play;
  }

  get canPlay() {
    const { scene } = this.session.ply;
    return Boolean(scene.outcome) && !scene.is_over;
  }

  /** The table replies only at the latest ply, so that the game can be looked back over. */
  get isTablesTurn() {
    return this.canPlay && this.session.atEnd && this.session.ply.scene.to_move === this.side;
  }

  toggleLine() {
    this.isPlayingLine = !this.isPlayingLine;
    this.#lineStart = this.session.at;
  }

  /** Call it after every change: it drops the move that was planned, and plans the next. */
  plan() {
    clearTimeout(this.#timer);
    if (this.session.busy) return;
    if (!this.canPlay) this.isPlayingLine = false;
    if (this.isPlayingLine) this.#planLineMove();
    else if (this.isTablesTurn) this.#after(REPLY_MILLISECONDS, this.#reply());
  }

  #after(milliseconds, move) {
    this.#timer = setTimeout(() => this.play(move.move), milliseconds);
  }

  #planLineMove() {
    const { plies, at, ply, moves } = this.session;
    const { outcome, position } = ply.scene;
    // Best play in a game with loops may never end, so the line stops where it comes round.
    const earlier = plies.slice(this.#lineStart, at).map(({ scene }) => scene.position);
    if (earlier.includes(position) && outcome.remoteness === null) {
      this.isPlayingLine = false;
      return this.plan();
    }
    const length = at + (outcome.remoteness ?? 0);
    this.#after(
      LINE_MILLISECONDS * Math.min(1, UNHURRIED_PLIES / length),
      moves.find((move) => move.best),
    );
  }

  #reply() {
    const { moves } = this.session;
    const mistakes = moves.filter((move) => move.mistake);
    const errs = mistakes.length > 0 && Math.random() < this.mistakeRate;
    return anyOf(errs ? mistakes : moves.filter((move) => move.best));
  }
}
