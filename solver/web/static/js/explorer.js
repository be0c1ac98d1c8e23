// The game page: joins the controls to the session, and draws it after each change.

import { writeAddress } from "./address.js";
import { Autoplay } from "./autoplay.js";
import { byId, fill, html, showProblem } from "./dom.js";
import { showGraph } from "./graph.js";
import { showKey } from "./hints.js";
import { keepingFocus, listenToKeys } from "./keyboard.js";
import { movesHeading, showMoves, showPlayed } from "./lists.js";
import { Pane } from "./pane.js";
import { Picker } from "./picker.js";
import { Session } from "./session.js";

const session = new Session(draw);
const autoplay = new Autoplay(session, (move) => attempt(() => session.play(move)));
const first = new Pane(byId("first"), paneActions(openGame));
const second = new Pane(byId("second"), paneActions(compareWith));
let pickers;
let drawn = {};

/** False if there is no such game. A bad position or move still leaves the game to play. */
export async function openExplorer(games, place) {
  pickers = [new Picker(byId("picker"), games, openGame), new Picker(byId("second-picker"), games, compareWith)];
  byId("hints").checked = true;
  if (!(await attempt(() => session.open(place)))) await session.open({ game: place.game }).catch(() => {});
  if (!session.game) return false;
  listenToControls();
  listenToKeys(first.stage, {
    escape: () => session.unchoose(),
    u: undo,
    r: redo,
    h: () => byId("hints").click(),
    b: () => byId("best-line").click(),
  });
  return true;
}

// What the user can do

async function attempt(action, problem = byId("problem")) {
  showProblem(byId("problem"), null);
  showProblem(byId("paste-problem"), null);
  try {
    await action();
    return true;
  } catch (error) {
    showProblem(problem, error);
    problem.scrollIntoView({ block: "nearest" });
    stopAutoplay();
    return false;
  }
}

function stopAutoplay() {
  autoplay.isPlayingLine = false;
  if (session.game && autoplay.isTablesTurn) byId("opponent-side").value = "";
  draw();
}

/** A switch such as misère leaves the board as it is, if the new rules allow that. */
function openGame(game, isSwitch) {
  const afresh = () => session.open({ game });
  autoplay.isPlayingLine = false;
  return attempt(isSwitch ? () => session.reopen({ game }).catch(afresh) : afresh);
}

function compareWith(beside) {
  return attempt(() => session.reopen({ beside }));
}

function goTo(at) {
  autoplay.isPlayingLine = false;
  session.goTo(at);
}

/** Against the table, undo and redo pass over its replies. */
function step(way) {
  const isTables = session.plies[session.at + way]?.scene.to_move === autoplay.side;
  goTo(session.at + (isTables ? 2 * way : way));
}

const undo = () => (session.clicked.length ? session.unchoose() : step(-1));
const redo = () => step(1);
const isWaiting = () => autoplay.isPlayingLine || autoplay.isTablesTurn;
const byHand = (action) => !session.busy && !isWaiting() && attempt(action);

function paneActions(onSmaller) {
  const own = ({ id }) => session.ply.scene.stages[session.stage]?.choices.find((choice) => choice.id === id);
  return {
    onChoose: (choice) => own(choice) && byHand(() => session.choose(own(choice))),
    onUnchoose: (cell) => session.unchoose(session.clicked.findIndex((choice) => choice.cell === cell)),
    onCancel: () => session.unchoose(),
    onThrow: (thrown) => session.setThrow(thrown),
    onSolved: () => attempt(() => session.reopen()),
    onSmaller,
  };
}

function listenToControls() {
  const on = (id, type, listener) => byId(id).addEventListener(type, listener);
  const jumpTo = (position, problem) => {
    autoplay.isPlayingLine = false;
    return attempt(() => session.open({ ...session.place, position, moves: [] }), problem);
  };
  on("restart", "click", () => jumpTo(""));
  on("undo", "click", undo);
  on("redo", "click", redo);
  on("hints", "change", draw);
  on("mistakes", "input", draw);
  on("compare", "change", ({ target }) => compareWith(target.checked ? session.game.twin : ""));
  on("best-line", "click", () => {
    autoplay.isPlayingLine = !autoplay.isPlayingLine;
    session.goTo(session.at);
  });
  on("opponent-side", "change", () => session.resume());
  on("paste", "submit", (event) => {
    event.preventDefault();
    jumpTo(byId("position").value.trim(), byId("paste-problem"));
  });
  on("copy-link", "click", async ({ target }) => {
    const copied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
    target.textContent = copied ? "Copied" : "Copy the address bar";
  });
}

// Drawing

function draw() {
  autoplay.side = byId("opponent-side").value;
  autoplay.mistakeRate = byId("mistakes").value / 100;
  byId("explorer").setAttribute("aria-busy", session.busy);
  if (!session.game || session.busy) return;
  const { game, ply, plies } = session;
  const now = { game, ply, plies, thrown: ply.thrown, hints: byId("hints").checked };
  autoplay.plan();
  byId("explorer").hidden = false;
  if (game !== drawn.game) drawGame(game);
  drawPanes(now.hints);
  drawControls(now.hints);
  if (Object.keys(now).some((key) => now[key] !== drawn[key])) drawPly(now.hints);
  if (!autoplay.isPlayingLine) writeAddress(session.place, { isNew: drawn.game && drawn.game.name !== game.name });
  drawn = now;
}

function drawGame(game) {
  document.title = `${game.title} · solvox`;
  byId("title").textContent = game.title;
  byId("notation").textContent = game.notation;
  fill(byId("rules"), game.rules.map((paragraph) => html("p", {}, paragraph)));
  pickers[0].show(game);
}

function drawPanes(hints) {
  const { game, beside, ply, plies, at, stage } = session;
  const view = { hints, stage, thrown: ply.thrown, canRethrow: !autoplay.side, isWaiting: autoplay.isTablesTurn && !autoplay.isPlayingLine };
  keepingFocus(first.stage, () => first.show(game, ply.scene, { ...view, previous: plies[at - 1]?.scene }));
  byId("second").hidden = !beside;
  if (!beside) return;
  pickers[1].show(beside);
  if (ply.beside) second.show(beside, ply.beside, { ...view, previous: plies[at - 1]?.beside });
  else second.showRefusal(beside, ply.beside_refusal);
}

function drawControls(hints) {
  const { classList } = byId("explorer");
  classList.toggle("no-hints", !hints);
  classList.toggle("comparing", Boolean(session.beside));
  byId("compare").checked = Boolean(session.beside);
  byId("undo").disabled = session.at === 0 && !session.clicked.length;
  byId("redo").disabled = session.atEnd;
  byId("best-line").disabled = !autoplay.canPlay;
  byId("best-line").textContent = autoplay.isPlayingLine ? "Stop the line" : "Play the best line";
  byId("opponent-side").disabled = !session.ply.scene.outcome;
  byId("mistakes-shown").textContent = autoplay.mistakeRate ? `${byId("mistakes").value}%` : "none";
}

function drawPly(hints) {
  const { ply, plies, at, moves } = session;
  const listing = { hints, besideMoves: ply.beside?.outcome && ply.beside.moves, onPlay: (move) => byHand(() => session.play(move)) };
  byId("position").value = ply.scene.position;
  byId("copy-link").textContent = "Copy link";
  byId("moves-card").hidden = !moves.length;
  byId("moves-heading").textContent = movesHeading(moves, listing);
  showMoves(byId("moves"), moves, listing);
  showKey(byId("key"), ply.scene, Boolean(session.beside));
  showGraph(byId("graph"), plies, at, goTo);
  showPlayed(byId("played"), plies, at, goTo);
}
