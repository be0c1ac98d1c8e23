// Draws a board, and on it the choices of one stage of a move.

import { html } from "./dom.js";
import { badge } from "./hints.js";
import { EMPTY, drawArrow, drawPiece } from "./pieces.js";

const LONGEST_WHOLE_STRIP = 41;
const KEPT_AT_A_BOUNDARY = 4;
const columnLetter = (col) => String.fromCharCode("a".charCodeAt(0) + col);

/**
 * `view` may hold: `choices` with their `moves`; `chosen`, `recent` and `fresh` cells; whether
 * `hints` are spoken; and the handlers `onChoose` and `onUnchoose`.
 */
export function drawBoard(look, board, view = {}) {
  if (!board.cells) return html("div", { class: "textual" }, board.caption);
  const cells = [...board.cells];
  const isStrip = look.layout === "strip" || (cells.length === board.cols && board.cols > 12);
  const element = html("div", {
    class: ["board", isStrip ? "strip" : look.layout, `of-${look.pieces}`],
    "--cols": board.cols,
    "--rows": cells.length / board.cols,
  });
  const nameOf = (cell) =>
    isStrip ? `cell ${cell + 1}` : columnLetter(cell % board.cols) + (Math.floor(cell / board.cols) + 1);
  const choicesByCell = Map.groupBy(view.choices ?? [], (choice) => choice.cell);

  function drawCell(cell) {
    const [row, col] = [Math.floor(cell / board.cols), cell % board.cols];
    const isChosen = view.chosen?.includes(cell);
    const choices = choicesByCell.get(cell) ?? [];
    return html(
      "div",
      {
        class: ["cell", cells[cell] === EMPTY && "empty", isChosen && "chosen", view.recent?.includes(cell) && "recent"],
        "data-cell": cell,
        "data-mark": cells[cell],
        "data-top": !isStrip && row === 0 && (look.layout === "columns" ? col + 1 : columnLetter(col)),
        "data-left": look.layout === "grid" && !isStrip && col === 0 && row + 1,
        "--row": row,
        onclick: isChosen && !choices.length && (() => view.onUnchoose(cell)),
      },
      cells[cell] !== EMPTY && drawPiece(cells[cell], look.pieces, view.fresh?.includes(cell) && "fresh"),
      choices.map((choice) => drawChoice(choice, look, view, nameOf(cell), choices.length > 1)),
    );
  }

  const drawGap = ({ skipped }) => html("div", { class: "gap" }, `${skipped.toLocaleString("en")} more`);
  const places = isStrip ? shortened(cells) : [...cells.keys()];
  element.append(...places.map((place) => (place.skipped ? drawGap(place) : drawCell(place))));
  return element;
}

/** The indexes of a long strip's cells, with the middle of each long run as one `{skipped}`. */
function shortened(cells) {
  const places = [];
  for (let first = 0, end = 1; first < cells.length; first = end++) {
    while (cells[end] === cells[first]) end += 1;
    const run = Array.from({ length: end - first }, (_, offset) => first + offset);
    const skipped = run.length - 2 * KEPT_AT_A_BOUNDARY;
    if (cells.length > LONGEST_WHOLE_STRIP && skipped > 2) run.splice(KEPT_AT_A_BOUNDARY, skipped, { skipped });
    places.push(...run);
  }
  return places;
}

/** A choice on the cell with the given name, or else a button to stand under the board. */
export function drawChoice(choice, look, view, cellName, isShared) {
  const move = view.moves[choice.move];
  const name = [cellName, choice.label].filter(Boolean).join(" ");
  const preview = (isOn) => (event) => {
    const pane = event.currentTarget.closest(".pane");
    for (const cell of choice.covers) pane?.querySelector(`[data-cell="${cell}"]`)?.classList.toggle("covered", isOn);
  };
  return html(
    "button",
    {
      type: "button",
      class: ["choice", !cellName && "plain", choice.arrow && `edge ${choice.arrow}`, isShared && "shared", choice.differs && "differs"],
      "data-choice": name,
      "aria-label": view.hints && move.outcome ? `${name}: ${move.outcome.words}` : name,
      onclick: () => view.onChoose(choice),
      onpointerenter: preview(true),
      onpointerleave: preview(false),
    },
    choice.arrow && drawArrow(),
    choice.mark && drawPiece(choice.mark, look.pieces, "ghost"),
    !choice.arrow && !choice.mark && choice.label && html("span", { class: "label" }, choice.label),
    badge(move),
  );
}
