// One game being explored: the plies played, where we are among them, and any half-made move.

import { describeGame, fetchScenes } from "./api.js";
import { throwDie } from "./die.js";

export class Session {
  game = null;
  beside = null; // the second variant
  /** Each is {scene, beside, played, thrown}, where `played` is the move that led to it. */
  plies = [];
  at = 0;
  clicked = []; // the choices so far of a move that takes several
  busy = false;
  #latest = 0;

  constructor(onChange) {
    this.onChange = onChange;
  }

  get ply() {
    return this.plies[this.at];
  }

  get atEnd() {
    return this.at === this.plies.length - 1;
  }

  /** The key of the stage that the move being made has reached. */
  get stage() {
    return this.clicked.at(-1)?.next ?? this.ply.thrown?.stage ?? "";
  }

  /** The moves on offer: in a game of chance, those that the throw allows. */
  get moves() {
    const { scene, thrown } = this.ply;
    return scene.moves.filter((move) => !thrown || move.throw === thrown.name);
  }

  /** What `open` needs to come back here. */
  get place() {
    const { position } = this.plies[0].scene;
    return {
      game: this.game.name,
      beside: this.beside?.name,
      position: position === this.game.start ? "" : position,
      moves: this.plies.slice(1, this.at + 1).map((ply) => ply.played.move),
    };
  }

  /** Changes nothing if any part of the place is refused. */
  open({ game, beside, position, moves = [] }) {
    return this.#load(async () => {
      const games = await Promise.all([
        describeGame({ game, position, moves: moves.join(" ") }),
        beside ? describeGame({ game: beside }) : null,
      ]);
      const plies = [await firstPly(...games, position)];
      for (const move of moves) plies.push(await nextPly(...games, plies, move));
      return { game: games[0], beside: games[1], plies, at: plies.length - 1 };
    });
  }

  /** Asks again about the same plies, with some part of the place changed. */
  async reopen(changes = {}) {
    const { at, plies } = this;
    const moves = plies.slice(1).map((ply) => ply.played.move);
    if (!(await this.open({ ...this.place, moves, ...changes }))) return;
    this.plies.forEach((ply, number) => (ply.thrown = plies[number].thrown));
    this.goTo(at);
  }

  play(move) {
    const plies = this.plies.slice(0, this.at + 1);
    return this.#load(async () => {
      plies.push(await nextPly(this.game, this.beside, plies, move));
      return { plies, at: plies.length - 1 };
    });
  }

  async choose(choice) {
    if (choice.next === null) return this.play(this.ply.scene.moves[choice.move].move);
    this.#set({ clicked: [...this.clicked, choice] });
  }

  /** Takes back the choices of a half-made move, keeping the first few. */
  unchoose(keep = this.clicked.length - 1) {
    this.#set({ clicked: this.clicked.slice(0, Math.max(keep, 0)) });
  }

  setThrow(thrown) {
    this.ply.thrown = thrown;
    this.#set({ clicked: [] });
  }

  /** Forgets the plies that were undone, so that play goes on from here. */
  resume() {
    this.plies = this.plies.slice(0, this.at + 1);
    this.goTo(this.at);
  }

  goTo(at) {
    this.#latest += 1;
    this.#set({ at: Math.min(Math.max(at, 0), this.plies.length - 1), clicked: [], busy: false });
  }

  #set(changes) {
    Object.assign(this, changes);
    this.onChange();
  }

  /** False if something later overtook the work, whose result is then dropped. */
  async #load(work) {
    const mine = ++this.#latest;
    this.#set({ busy: true });
    let changes = {};
    try {
      changes = { ...(await work()), clicked: [] };
    } finally {
      if (mine === this.#latest) this.#set({ ...changes, busy: false });
    }
    return mine === this.#latest;
  }
}

async function firstPly(game, beside, position, move) {
  const ply = await fetchScenes({ game: game.name, beside: beside?.name, position, move });
  return { ...ply, thrown: throwDie(ply.scene.throws) };
}

async function nextPly(game, beside, plies, move) {
  const last = plies.at(-1);
  const ply = await firstPly(game, beside, last.scene.position, move);
  const played = last.scene.moves.find((each) => each.move === ply.move);
  if (last.thrown?.name !== played.throw) last.thrown = throwDie(last.scene.throws, played.throw);
  return { ...ply, played };
}
