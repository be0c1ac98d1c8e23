// Draws the game page from the session, redrawing only the parts that have changed.

import { byId, fill, html } from "./dom.js";
import { showGraph } from "./graph.js";
import { showKey } from "./hints.js";
import { keepingFocus } from "./keyboard.js";
import { movesHeading, showMoves, showPlayed } from "./lists.js";

export class View {
  #drawn = {};

  /** `panes` and `pickers` are the two variants' own, and `actions` holds onGoTo and onPlay. */
  constructor(session, autoplay, panes, pickers, actions) {
    Object.assign(this, { session, autoplay, panes, pickers, actions });
  }

  draw() {
    const { game, ply, plies } = this.session;
    const hints = byId("hints").checked;
    const now = { game, ply, plies, thrown: ply.thrown, hints };
    byId("explorer").hidden = false;
    if (game !== this.#drawn.game) this.#drawGame(game);
    this.#drawPanes(hints);
    this.#drawControls(hints);
    if (Object.keys(now).some((key) => now[key] !== this.#drawn[key])) this.#drawPly(hints);
    this.#drawn = now;
  }

  #drawGame(game) {
    document.title = `${game.title} · solvox`;
    byId("title").textContent = game.title;
    byId("notation").textContent = game.notation;
    fill(
      byId("rules"),
      game.rules.map((paragraph) => html("p", {}, paragraph)),
    );
    this.pickers[0].show(game);
  }

  #drawPanes(hints) {
    const { session, autoplay } = this;
    const [first, second] = this.panes;
    const { game, beside, ply, plies, at, stage } = session;
    const view = {
      hints,
      stage,
      thrown: ply.thrown,
      canRethrow: !autoplay.side,
      isWaiting: autoplay.isTablesTurn && !autoplay.isPlayingLine,
    };
    keepingFocus(first.stage, () =>
      first.show(game, ply.scene, { ...view, previous: plies[at - 1]?.scene }),
    );
    byId("second").hidden = !beside;
    if (!beside) return;
    this.pickers[1].show(beside);
    if (ply.beside) second.show(beside, ply.beside, { ...view, previous: plies[at - 1]?.beside });
    else second.showRefusal(beside, ply.beside_refusal);
  }

  #drawControls(hints) {
    const { session, autoplay } = this;
    const { classList } = byId("explorer");
    classList.toggle("no-hints", !hints);
    classList.toggle("comparing", Boolean(session.beside));
    byId("compare").checked = Boolean(session.beside);
    byId("undo").disabled = session.at === 0 && !session.clicked.length;
    byId("redo").disabled = session.atEnd;
    byId("best-line").disabled = !autoplay.canPlay;
    byId("best-line").textContent = autoplay.isPlayingLine ? "Stop the line" : "Play the best line";
    byId("opponent-side").disabled = !session.ply.scene.outcome;
    byId("mistakes-shown").textContent = autoplay.mistakeRate
      ? `${byId("mistakes").value}%`
      : "none";
  }

  #drawPly(hints) {
    const { game, ply, plies, at, moves, beside } = this.session;
    const { onGoTo, onPlay } = this.actions;
    const listing = { hints, besideMoves: ply.beside?.outcome && ply.beside.moves, onPlay };
    byId("position").value = ply.scene.position;
    byId("copy-link").textContent = "Copy link";
    byId("moves-card").hidden = !moves.length;
    byId("moves-heading").textContent = movesHeading(moves, listing);
    byId("moves-columns").textContent = listing.besideMoves
      ? `Left: ${game.name}. Right: ${beside.name}.`
      : "";
    showMoves(byId("moves"), moves, listing);
    showKey(byId("key"), ply.scene, Boolean(beside));
    showGraph(byId("graph"), plies, at, onGoTo);
    showPlayed(byId("played"), plies, at, onGoTo);
  }
}
