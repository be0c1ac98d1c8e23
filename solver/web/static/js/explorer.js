// The game page: joins the controls to the session.

import { writeAddress } from "./address.js";
import { Autoplay } from "./autoplay.js";
import { byId, showProblem } from "./dom.js";
import { listenToKeys } from "./keyboard.js";
import { Pane } from "./pane.js";
import { Picker } from "./picker.js";
import { Session } from "./session.js";
import { View } from "./view.js";

const session = new Session(refresh);
const autoplay = new Autoplay(session, (move) => attempt(() => session.play(move)));
let view;

/** False if there is no such game. A bad position or move still leaves the game to play. */
export async function openExplorer(games, place) {
  const panes = [
    new Pane(byId("first"), paneActions(openGame)),
    new Pane(byId("second"), paneActions(compareWith)),
  ];
  const pickers = [
    new Picker(byId("picker"), games, openGame),
    new Picker(byId("second-picker"), games, compareWith),
  ];
  const onPlay = (move) => byHand(() => session.play(move));
  view = new View(session, autoplay, panes, pickers, { onGoTo: goTo, onPlay });
  if (!(await attempt(() => session.open(place))))
    await session.open({ game: place.game }).catch(() => {});
  if (!session.game) return false;
  listenToControls();
  listenToKeys(panes[0].stage, {
    escape: () => session.unchoose(),
    u: undo,
    r: redo,
    h: () => byId("hints").click(),
    b: () => byId("best-line").click(),
  });
  return true;
}

function refresh() {
  autoplay.side = session.ply?.scene.outcome ? byId("opponent-side").value : "";
  autoplay.mistakeRate = byId("mistakes").value / 100;
  byId("explorer").setAttribute("aria-busy", session.busy);
  if (!session.game) return;
  autoplay.plan();
  if (session.busy) return;
  view.draw();
  if (!autoplay.isPlayingLine) writeAddress(session.place);
}

async function attempt(action, problem = byId("problem")) {
  showProblem(byId("problem"), null);
  showProblem(byId("paste-problem"), null);
  try {
    await action();
    if (!session.busy) for (const picker of view.pickers) picker.restore();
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
  refresh();
}

/** A switch such as misère leaves the board as it is, if the new rules allow that. */
function openGame(game, isSwitch) {
  const afresh = () => session.open({ game });
  const inPlace = async () => {
    const before = session.game.name;
    await session.reopen({ game });
    if (session.beside?.name === session.game.name) await session.reopen({ beside: before });
  };
  autoplay.isPlayingLine = false;
  return attempt(isSwitch ? () => inPlace().catch(afresh) : afresh);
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

/** A click on either board is played in the first game. */
function choose({ id }) {
  const own = session.ply.scene.stages[session.stage]?.choices.find((choice) => choice.id === id);
  if (!own) throw new Error(`Play follows ${session.game.name}, which does not allow that here.`);
  return session.choose(own);
}

/** The new table may show that no game reaches the position. */
async function showSolved() {
  if (!(await attempt(() => session.reopen())))
    await session.open({ ...session.place, position: "", moves: [] }).catch(() => {});
}

function paneActions(onSmaller) {
  return {
    onChoose: (choice) => byHand(() => choose(choice)),
    onUnchoose: (cell) =>
      session.unchoose(session.clicked.findIndex((choice) => choice.cell === cell)),
    onCancel: () => session.unchoose(),
    onThrow: (thrown) => session.setThrow(thrown),
    onSolved: showSolved,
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
  on("hints", "change", refresh);
  on("mistakes", "input", refresh);
  on("compare", "change", ({ target }) => compareWith(target.checked ? session.game.twin : ""));
  on("best-line", "click", () => {
    autoplay.toggleLine();
    session.goTo(session.at);
  });
  on("opponent-side", "change", () => session.resume());
  on("paste", "submit", (event) => {
    event.preventDefault();
    jumpTo(byId("position").value.trim(), byId("paste-problem"));
  });
  on("copy-link", "click", async ({ target }) => {
    const copied = await navigator.clipboard?.writeText(location.href).then(
      () => true,
      () => false,
    );
    target.textContent = copied ? "Copied" : "Copy the address bar";
  });
}
