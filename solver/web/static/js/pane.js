// One variant's half of the page: its verdict, its board, and what to do next.

import { drawBoard, drawChoice } from "./board.js";
import { drawThrow } from "./die.js";
import { button, fill, html, showMessage } from "./dom.js";
import { drawPiece } from "./pieces.js";
import { SolvePanel } from "./solve_panels.js";

const differing = (before, after) =>
  before?.length === after.length
    ? [...after].flatMap((mark, cell) => (mark === before[cell] ? [] : [cell]))
    : [];

const leadInWords = ({ lead }) =>
  lead ? `, ${Math.abs(lead)} ${lead > 0 ? "ahead" : "behind"}` : "";

const COMPUTER_PROMPTS = {
  moving: ["The computer is moving…"],
  waiting: ["It is the computer's turn.", "Let it move"],
  failed: ["The computer could not move.", "Try again"],
};

export class Pane {
  #name = html("p", { class: "variant" });
  #verdict = html("p", { class: "verdict", "aria-live": "polite" });
  #prompt = html("p", { class: "prompt" });
  #lastMove = html("p", { class: "unseen", "aria-live": "polite" });
  #throw = html("div", { class: "throw" });
  #drawn = {};

  /** `actions` holds the handlers of the board, the prompt, the die and the solve. */
  constructor(element, actions) {
    this.actions = actions;
    this.solving = new SolvePanel(actions);
    this.stage = html("div", { class: "stage", tabindex: -1 });
    const head = html(
      "div",
      { class: "pane-head" },
      this.#name,
      this.#lastMove,
      this.#verdict,
      this.#prompt,
      this.#throw,
    );
    element.prepend(head, this.solving.element, this.stage);
  }

  /** `view` holds the `stage`'s key, the `previous` scene, and what else the state says. */
  show(game, scene, view) {
    const now = { scene, ...view };
    const changed = (...keys) => keys.some((key) => now[key] !== this.#drawn[key]);
    if (!changed(...Object.keys(now))) return;
    const stage = scene.stages[view.stage] ?? scene.stages[scene.throws[0]?.stage ?? ""];
    const cells = stage?.cells ?? scene.board.cells;
    this.#name.textContent = game.name;
    this.#showVerdict(game, scene, view.hints);
    this.#showPrompt(scene, stage, view);
    showMessage(this.#lastMove, view.lastMove);
    if (changed("scene", "thrown", "canRethrow")) this.#showThrow(scene, view);
    this.#showBoard(
      game.look,
      { ...scene.board, cells },
      {
        onChoose: (choice) => this.actions.onChoose(choice, scene),
        onChooseInstead: (choice) => this.actions.onChooseInstead(choice, scene),
        onUnchoose: this.actions.onUnchoose,
        hints: view.hints,
        moves: scene.moves,
        choices: view.computer ? [] : (stage?.choices ?? []),
        instead: stage?.chosen.length ? scene.stages[view.firstStage].choices : [],
        decisive: scene.ending?.cells,
        chosen: stage?.chosen,
        recent: stage?.chosen.length ? [] : differing(view.previous?.board.cells, cells),
        fresh: differing(this.#drawn.cells, cells),
      },
    );
    this.#drawn = { ...now, cells };
  }

  /** In place of a board, where the variant has no such position. */
  showRefusal(game, message) {
    this.#name.textContent = game.name;
    fill(this.#verdict, "Not a position of this variant");
    fill(this.#prompt, message.replaceAll("`", ""));
    fill(this.#throw);
    fill(this.stage);
    this.#drawn = {};
  }

  #showVerdict(game, scene, hints) {
    const pieces = game.look.pieces === "counters" ? "marks" : game.look.pieces;
    const isTold = scene.is_over || (hints && scene.outcome);
    fill(
      this.#verdict,
      !scene.is_over && drawPiece(scene.to_move, pieces),
      isTold ? scene.verdict : `${scene.to_move} to move${leadInWords(scene)}`,
    );
    this.#verdict.classList.toggle("over", scene.is_over);
  }

  #showPrompt(scene, stage, { computer }) {
    const [doing, resume] = COMPUTER_PROMPTS[computer] ?? [];
    fill(
      this.#prompt,
      doing ?? stage?.prompt ?? scene.ending?.reason ?? "The game is over.",
      resume && button(resume, this.actions.onResume, { class: "quiet" }),
      stage?.chosen.length > 0 && button("Back", this.actions.onCancel, { class: "quiet" }),
    );
  }

  #showThrow({ throws, has_chance }, { thrown, canRethrow }) {
    const onThrow = canRethrow && this.actions.onThrow;
    this.#throw.hidden = !has_chance;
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
