// Light or dark: the system's choice, until the user makes one.

import { byId } from "./dom.js";

const KEY = "solvox-theme";

export function setUpTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  byId("theme").addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : system.matches;
    dataset.theme = isDark ? "light" : "dark";
    withStorage((storage) => storage.setItem(KEY, dataset.theme));
  });
  withStorage((storage) => (dataset.theme = storage.getItem(KEY) ?? ""));
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // The browser forbids storage, so the choice lasts only as long as the page.
  }
}
