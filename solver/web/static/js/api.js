// Everything that the page knows about a game comes through here.

/** The server's answer to bad input, as against faulty rules or a request that failed. */
export class Refusal extends Error {}

export function queryString(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
}

async function call(method, path, parameters = {}) {
  let response;
  try {
    response = await fetch(`${path}?${queryString(parameters)}`, { method });
  } catch {
    throw new Error("The server does not answer. Is solvox serve still running?");
  }
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const message = body?.detail ?? `The server answered ${response.status}.`;
  throw response.status === 400 ? new Refusal(message) : new Error(message);
}

export const listGames = () => call("GET", "page/games");
export const describeGame = (game) => call("GET", "page/game", { game });
export const fetchLine = (parameters) => call("GET", "page/line", parameters);
export const fetchScenes = (parameters) => call("GET", "page/scenes", parameters);
export const latestSolve = () => call("GET", "page/solves/latest");
export const startSolve = (game, force) => call("POST", "page/solve", { game, force });
export const startAnalysis = (parameters) => call("POST", "page/analysis", parameters);
export const cancelSolve = (game) => call("DELETE", "page/solve", { game });
