// One variant's half of the page: its verdict, its board, and what to do next.

import { drawBoard, drawChoice } from "./board.js";
import { drawThrow } from "./die.js";
import { button, fill, html } from "./dom.js";
import { drawPiece } from "./pieces.js";
import { SolvePanel } from "./solving.js";

const differing = (before, after) =>
  before?.length === after.length
    ? [...after].flatMap((mark, cell) => (mark === before[cell] ? [] : [cell]))
    : [];

export class Pane {
  #name = html("p", { class: "variant" });
  #verdict = html("p", { class: "verdict", "aria-live": "polite" });
  #prompt = html("p", { class: "prompt" });
  #throw = html("div");
  #drawn = {};

  /** `actions` holds onChoose, onUnchoose, onCancel, onThrow, onSolved and onSmaller. */
  constructor(element, actions) {
    this.actions = actions;
    this.solving = new SolvePanel(actions);
    this.stage = html("div", { class: "stage", tabindex: -1 });
    const head = html(
      "div",
      { class: "pane-head" },
      this.#name,
      this.#verdict,
      this.#prompt,
      this.#throw,
    );
    element.prepend(head, this.solving.element, this.stage);
  }

  /** `view` holds the `stage`'s key, the `previous` scene, and the session's flags. */
  show(game, scene, view) {
    const now = { scene, ...view };
    const changed = (...keys) => keys.some((key) => now[key] !== this.#drawn[key]);
    if (!changed(...Object.keys(now))) return;
    const stage = scene.stages[view.stage] ?? scene.stages[scene.throws[0]?.stage ?? ""];
    const cells = stage?.cells ?? scene.board.cells;
    this.#name.textContent = game.name;
    this.#showVerdict(game, scene, view.hints);
    this.#showPrompt(stage, view);
    if (changed("scene", "thrown", "canRethrow")) this.#showThrow(scene, view);
    this.#showBoard(
      game.look,
      { ...scene.board, cells },
      {
        ...this.actions,
        hints: view.hints,
        moves: scene.moves,
        choices: view.isWaiting ? [] : (stage?.choices ?? []),
        chosen: stage?.chosen,
        recent: stage?.chosen.length ? [] : differing(view.previous?.board.cells, cells),
        fresh: differing(this.#drawn.cells, cells),
      },
    );
    this.solving.show(scene.outcome ? null : game, scene.problem);
    this.#drawn = { ...now, cells };
  }

  /** In place of a board, where the variant has no such position. */
  showRefusal(game, message) {
    this.#name.textContent = game.name;
    fill(this.#verdict, "Not a position of this variant");
    fill(this.#prompt, message);
    fill(this.#throw);
    fill(this.stage);
    this.solving.show(null);
    this.#drawn = {};
  }

  #showVerdict(game, scene, hints) {
    const pieces = game.look.pieces === "counters" ? "marks" : game.look.pieces;
    const isTold = scene.is_over || (hints && scene.outcome);
    fill(
      this.#verdict,
      !scene.is_over && drawPiece(scene.to_move, pieces),
      isTold ? scene.verdict : `${scene.to_move} to move`,
    );
    this.#verdict.classList.toggle("over", scene.is_over);
  }

  #showPrompt(stage, view) {
    const text = view.isWaiting ? "The table is moving…" : (stage?.prompt ?? "The game is over.");
    fill(
      this.#prompt,
      text,
      stage?.chosen.length > 0 && button("Back", this.actions.onCancel, { class: "quiet" }),
    );
  }

  #showThrow({ throws }, { thrown, canRethrow }) {
    const onThrow = canRethrow && this.actions.onThrow;
    fill(this.#throw, thrown && throws.length > 0 && drawThrow(throws, thrown, onThrow));
  }

  #showBoard(look, board, view) {
    const buttons = view.choices.filter((choice) => choice.cell === null);
    const legend = Object.entries(look.legend).map(([mark, meaning]) =>
      html("span", {}, drawPiece(mark, look.pieces), meaning),
    );
    fill(
      this.stage,
      drawBoard(look, board, view),
      board.cells && board.caption && html("p", { class: "caption" }, board.caption),
      buttons.length > 0 &&
        html(
          "div",
          { class: "buttons" },
          buttons.map((choice) => drawChoice(choice, look, view)),
        ),
      legend.length > 0 && html("p", { class: "key" }, legend),
    );
  }
}
