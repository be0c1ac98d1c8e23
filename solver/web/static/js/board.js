// Draws a board, and on it the choices of one stage of a move.

import { counted, html } from "./dom.js";
import { badge } from "./hints.js";
import { BLOCKED, DOT, EMPTY, drawArrow, drawPiece } from "./pieces.js";

const LONGEST_WHOLE_STRIP = 21;
const LONGEST_UNWRAPPED_ROW = 12;
const LATTICE_WORDS = { [DOT]: "dot", "-": "edge", "|": "edge" };
const columnLetter = (col) => String.fromCharCode("a".charCodeAt(0) + col);
export const cellName = (cell, cols) => columnLetter(cell % cols) + (Math.floor(cell / cols) + 1);

/**
 * `view` may hold: `choices` with their `moves`; first choices that may be made `instead` of a
 * half-made move; `chosen`, `recent`, `fresh` and `decisive` cells; whether `hints` are spoken;
 * and the handlers `onChoose`, `onChooseInstead` and `onUnchoose`.
 */
export function drawBoard(look, board, view = {}) {
  if (!board.cells) return drawText(board.caption);
  const cells = [...board.cells];
  const isLongRow = cells.length === board.cols && board.cols > LONGEST_UNWRAPPED_ROW;
  const layout = look.layout === "grid" && isLongRow ? "wrapped" : look.layout;
  const isRow = layout === "strip" || layout === "wrapped";
  const hasDots = isLattice(board);
  const hasDiagonals = view.choices?.some((choice) => choice.arrow?.length === 2);
  const element = html("div", {
    class: [
      "board",
      layout,
      `of-${look.pieces}`,
      cells.length === board.cols && "one-row",
      hasDiagonals && "with-diagonals",
      hasDots && "lattice",
    ],
    role: "group",
    "aria-label": `${counted(cells.length / board.cols, "row")} of ${counted(board.cols, "cell")}`,
    "--cols": board.cols,
    "--rows": cells.length / board.cols,
  });
  const nameOf = (cell) => (isRow ? `cell ${cell + 1}` : cellName(cell, board.cols));
  const choicesByCell = Map.groupBy(view.choices ?? [], (choice) => choice.cell);

  /** What a click on the cell itself does, in the middle of a move. */
  function secondThought(cell, choices) {
    if (choices.some((choice) => !choice.arrow)) return null;
    if (view.chosen?.includes(cell)) return () => view.onUnchoose(cell);
    const other = view.instead?.find((each) => each.cell === cell && each.next && !each.arrow);
    return other && (() => view.onChooseInstead(other));
  }

  function spoken(cell) {
    const notes = [
      `${nameOf(cell)}: ${(hasDots && LATTICE_WORDS[cells[cell]]) || markInWords(cells[cell], look)}`,
      view.chosen?.includes(cell) && "chosen",
      view.recent?.includes(cell) && "last move",
      view.decisive?.includes(cell) && "ended the game",
    ];
    return html("span", { class: "unseen" }, notes.filter(Boolean).join(", "));
  }

  function drawCell(cell) {
    const [row, col] = [Math.floor(cell / board.cols), cell % board.cols];
    const isChosen = view.chosen?.includes(cell);
    const choices = choicesByCell.get(cell) ?? [];
    const rethink = secondThought(cell, choices);
    const hasPiece = ![EMPTY, BLOCKED].includes(cells[cell]);
    return html(
      "div",
      {
        class: [
          "cell",
          rethink && "pressable",
          cells[cell] === BLOCKED && "blocked",
          view.decisive?.includes(cell) && "decisive",
          cells[cell] === EMPTY && "empty",
          isChosen && "chosen",
          hasDots && partOfLattice(board, row, col),
          view.recent?.includes(cell) && "recent",
        ],
        "data-cell": cell,
        "data-mark": cells[cell],
        "data-top": !isRow && row === 0 && (layout === "columns" ? col + 1 : columnLetter(col)),
        "data-left": layout === "grid" && cells.length > board.cols && col === 0 && row + 1,
        "--row": row,
        onclick: rethink && (({ target }) => target.closest(".choice") || rethink()),
      },
      spoken(cell),
      hasPiece && drawPiece(cells[cell], look.pieces, view.fresh?.includes(cell) && "fresh"),
      choices.map((choice) => drawChoice(choice, look, view, nameOf(cell), choices.length > 1)),
    );
  }

  const drawGap = ({ skipped }) =>
    html("div", { class: "gap" }, `${skipped.toLocaleString("en")} more`);
  const isShortened = layout === "strip" && cells.length > LONGEST_WHOLE_STRIP;
  const places = isShortened ? shortened(cells, choicesByCell) : [...cells.keys()];
  element.append(...places.map((place) => (place.skipped ? drawGap(place) : drawCell(place))));
  return element;
}

/** Dots with edges between them, written as `+-+/|../+.+`. */
export function isLattice({ cells, cols }) {
  const isCorner = (cell) => (cell % cols) % 2 === 0 && Math.floor(cell / cols) % 2 === 0;
  const isOdd = cols % 2 === 1 && cells.length % 2 === 1 && cols > 1 && cells.length > cols;
  return isOdd && [...cells].every((mark, cell) => (mark === DOT) === isCorner(cell));
}

function partOfLattice({ cells, cols }, row, col) {
  if (row % 2 === 0) return col % 2 ? "across" : "corner";
  if (col % 2 === 0) return "upright";
  const sides = [-cols, -1, 1, cols].map((step) => cells[row * cols + col + step]);
  return sides.includes(EMPTY) ? "box" : "box closed";
}

/** A line breaks between fields such as `mine=[1 2]` sooner than inside one. */
function drawText(text) {
  const fields = text.split(/(?<= )(?=\w+=)/).map((field) => html("span", {}, field));
  return html("div", { class: "textual" }, fields);
}

function markInWords(mark, { pieces, legend }) {
  if (mark === EMPTY) return "empty";
  if (mark === BLOCKED) return "blocked";
  if (pieces === "counters") return "filled";
  if (pieces !== "tiles") return [mark, legend[mark]].filter(Boolean).join(" ");
  return `${mark.toUpperCase()} face ${mark === mark.toUpperCase() ? "up" : "down"}`;
}

/** The indexes of a long strip's cells, with the middle of each long run as one `{skipped}`. */
function shortened(cells, choicesByCell) {
  const places = [];
  for (let first = 0, end = 1; first < cells.length; first = end++) {
    const joins = (cell) => cells[cell] === cells[first] && !choicesByCell.has(cell);
    while (joins(first) && joins(end)) end += 1;
    const run = Array.from({ length: end - first }, (_, offset) => first + offset);
    const skipped = run.length - 2;
    if (skipped > 4) run.splice(1, skipped, { skipped });
    places.push(...run);
  }
  return places;
}

/** A choice on the cell with the given name, or else a button to stand under the board. */
export function drawChoice(choice, look, view, place, isShared) {
  const move = view.moves[choice.move];
  const name = [place, choice.label || (isShared && choice.mark)].filter(Boolean).join(" ");
  const preview = (isOn) => (event) => {
    const pane = event.currentTarget.closest(".pane");
    for (const cell of choice.covers)
      pane?.querySelector(`[data-cell="${cell}"]`)?.classList.toggle("covered", isOn);
  };
  return html(
    "button",
    {
      type: "button",
      class: [
        "choice",
        !place && "plain",
        choice.arrow && `edge ${choice.arrow}`,
        isShared && "shared",
        choice.differs && "differs",
      ],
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
