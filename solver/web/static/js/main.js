// Opens the game that the URL names, or else the gallery.

import { readAddress } from "./address.js";
import { listGames } from "./api.js";
import { byId, showProblem } from "./dom.js";
import { openExplorer } from "./explorer.js";
import { showGallery } from "./gallery.js";
import { setUpTheme } from "./theme.js";

setUpTheme();
addEventListener("popstate", () => location.reload());
try {
  const games = await listGames();
  const place = readAddress();
  if (!place.game || !(await openExplorer(games, place))) showGallery(games);
} catch (error) {
  showProblem(byId("problem"), error);
}
