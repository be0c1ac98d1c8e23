// The ways in which the line of play changes. Each returns changes for the state to make.

import { Refusal, describeGame, fetchLine, fetchScenes } from "./api.js";
import { throwDie } from "./die.js";

/**
 * Keeps the moves up to the first that is refused, and says why. Other refusals are thrown.
 * In place of a position and moves there may be `pasted` text, which the server reads as either.
 */
export async function opened(place) {
  const { game, beside, position, moves, later, thrown, pasted } = place;
  const [first, second, line] = await Promise.all([
    describeGame(game),
    beside ? describeGame(beside) : null,
    fetchLine({ game, beside, position, moves, later, pasted }),
  ]);
  const plies = [];
  for (const ply of line.plies) plies.push(joined(plies.at(-1), ply));
  const shown = plies[line.at];
  const named = thrown && throwDie(shown.scene.throws, thrown);
  shown.thrown = named || shown.thrown;
  const isUnknownThrow = thrown && !named && shown.thrown;
  const problem = line.problem ?? (isUnknownThrow ? `There is no throw '${thrown}' here.` : null);
  return {
    game: first,
    beside: second,
    plies,
    ...shownAt(plies, line.at),
    problem: problem && { message: problem },
  };
}

/** Keeps as much of the place as is not refused, and says what is. */
export async function salvaged(place, knownProblems = []) {
  const problems = new Set(knownProblems);
  async function firstAccepted(candidates, load) {
    for (const candidate of candidates) {
      try {
        return await load(candidate);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (candidate === candidates[0]) problems.add(error.message);
      }
    }
    return null;
  }
  const accepted = async (name) =>
    name && (await firstAccepted(withFewerOptions(name), describeGame))?.name;
  const [game, beside] = await Promise.all([accepted(place.game), accepted(place.beside)]);
  const afresh = { game, beside };
  const places = [{ ...place, ...afresh }, afresh, { game }];
  const changes = game && (await firstAccepted(places, opened));
  if (changes?.problem) problems.add(changes.problem.message);
  const message = [...problems].join("\n");
  if (!changes) throw new Refusal(message);
  return { ...changes, problem: message && { message } };
}

/** A game's name; then the name less each one of its options; then with none. */
function withFewerOptions(name) {
  const [, base, listed] = name.match(/^(.+):([^:]*)$/s) ?? [];
  if (!base) return [name];
  const options = listed.split(",");
  return [name, ...options.map((_, index) => `${base}:${options.toSpliced(index, 1)}`), base];
}

/** Other rules on the same board keep the line, as far as they allow it. */
export async function switchedTo(state, name) {
  const game = await describeGame(name);
  if (game.name === state.game.name) return {};
  if (game.base !== state.game.base) return opened({ game: game.name });
  const beside = state.beside?.name === game.name ? state.game.name : state.beside?.name;
  const afresh = { game: game.name, beside };
  if (game.start !== state.game.start) return opened(afresh);
  return opened({ ...state.place, ...afresh }).catch((error) => {
    if (error instanceof Refusal) return opened(afresh);
    throw error;
  });
}

/** The line's own next move keeps the rest of it. Any other replaces it. */
export async function played(state, move) {
  const { game, beside, ply, plies, at } = state;
  const onward = { at: at + 1, isPaused: false };
  if (state.nextPlayed?.move === move) return onward;
  const { position, lead, partial } = ply.scene;
  const games = { game: game.name, beside: beside?.name };
  const next = await fetchScenes({ ...games, position, lead, partial, move });
  return { ...onward, plies: [...plies.slice(0, at + 1), joined(ply, next)] };
}

/** The computer would replace the later moves, so it waits while there are any. */
export function shownAt(plies, at) {
  return { at, isPaused: at < plies.length - 1, isPlayingLine: false };
}

function joined(last, ply) {
  const move = last?.scene.moves.find((each) => each.move === ply.move);
  if (move?.throw && last.thrown.name !== move.throw) {
    last.thrown = throwDie(last.scene.throws, move.throw);
  }
  return { ...ply, played: move, thrown: throwDie(ply.scene.throws) };
}
