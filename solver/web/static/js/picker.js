// The form that picks a game and sets its options.

import { fill, html } from "./dom.js";

function field({ name, setting, choices }) {
  if (typeof setting === "boolean") {
    return html(
      "label",
      { class: "switch" },
      html("input", { name, type: "checkbox", checked: setting }),
      name,
    );
  }
  const choice = (each) => html("option", { selected: each === setting }, each);
  const input = choices.length
    ? html("select", { name }, choices.map(choice))
    : html("input", {
        name,
        value: setting,
        type: typeof setting === "number" ? "number" : "text",
        "--digits": `${setting}`.length,
      });
  return html("label", {}, name, input);
}

export class Picker {
  #shown = null;
  #isEdited = false;

  /** `onPick` gets a name such as `oddswins:cells=15`, and whether only a switch was thrown. */
  constructor(form, games, onPick) {
    this.form = form;
    this.games = html(
      "select",
      { "aria-label": "Game" },
      games.map((game) => html("option", { value: game.family }, game.title)),
    );
    this.options = html("span", { class: "options" });
    fill(form, this.games, this.options);
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("change", ({ target }) => {
      this.#isEdited = true;
      onPick(target === this.games ? target.value : this.#name(), target.type === "checkbox");
    });
  }

  show(game) {
    if (game !== this.#shown) this.#draw(game);
  }

  /** Drops settings that were refused. */
  restore() {
    if (this.#isEdited) this.#draw(this.#shown);
  }

  #draw(game) {
    const focused = this.options.contains(document.activeElement) && document.activeElement.name;
    this.#shown = game;
    this.#isEdited = false;
    this.games.value = game.family;
    fill(this.options, game.options.map(field));
    if (focused) this.form.elements.namedItem(focused)?.focus();
  }

  #name() {
    const inputs = [...this.options.querySelectorAll("[name]")];
    const settings = inputs.map(
      (input) => `${input.name}=${input.type === "checkbox" ? input.checked : input.value}`,
    );
    return `${this.#shown.base}:${settings.join(",")}`;
  }
}
