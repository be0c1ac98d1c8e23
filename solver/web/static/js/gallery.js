// The front page: a card for each game.

import { addressOf } from "./address.js";
import { drawBoard } from "./board.js";
import { byId, fill, html } from "./dom.js";

function card(game) {
  const picture = drawBoard(game.look, game.sample);
  return html(
    "a",
    { class: "card game-card", href: addressOf({ game: game.name }) },
    html("div", { class: "thumbnail", "aria-hidden": "true" }, picture),
    html("h2", {}, game.title, game.solved && html("span", { class: "tag" }, "solved")),
    html("p", {}, game.rules.join(" ")),
  );
}

export function showGallery(games) {
  fill(byId("cards"), games.map(card));
  byId("gallery").hidden = false;
}
