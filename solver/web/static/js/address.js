// The page's URL: ?game=...&position=...&moves=...&beside=...

import { queryString } from "./api.js";

let writtenGame = null;

export function readAddress() {
  const { moves = "", ...others } = Object.fromEntries(new URLSearchParams(location.search));
  return { ...others, moves: moves.split(/\s+/).filter(Boolean) };
}

export function addressOf({ game, position, moves = [], beside }) {
  const query = queryString({ game, position, moves: moves.join(" "), beside });
  return `?${query.replace(/%(2F|3A|2C|3D)/g, decodeURIComponent)}`;
}

/** A new game gets an entry in the browser's history. Moves do not: they have Undo. */
export function writeAddress(place) {
  const isNew = writtenGame !== null && writtenGame !== place.game;
  writtenGame = place.game;
  history[isNew ? "pushState" : "replaceState"](null, "", addressOf(place));
}
