// Everything that the page knows about a game comes through here.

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
  if (!response.ok) throw new Error(body?.detail ?? `The server answered ${response.status}.`);
  return body;
}

export const listGames = () => call("GET", "page/games");
export const describeGame = (parameters) => call("GET", "page/game", parameters);
export const fetchScenes = (parameters) => call("GET", "page/scenes", parameters);
export const solveStatus = (game) => call("GET", "page/solve", { game });
export const startSolve = (game, force) => call("POST", "page/solve", { game, force });
export const cancelSolve = (game) => call("DELETE", "page/solve", { game });
