// Arrow keys over the board's choices, and one-letter shortcuts.

const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SIDEWAYS_COST = 3;

function centreOf(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [left + width / 2, top + height / 2];
}

/** The choice nearest to a point; with `way`, only among those that lie that way. */
function nearest(stage, [x, y], way) {
  const cost = (choice) => {
    const [across, down] = centreOf(choice).map((at, axis) => at - [x, y][axis]);
    if (!way) return Math.hypot(across, down);
    const ahead = across * way[0] + down * way[1];
    return ahead > 1 ? ahead + SIDEWAYS_COST * Math.abs(across * way[1] + down * way[0]) : Infinity;
  };
  const choices = [...stage.querySelectorAll(".choice")].filter(
    (choice) => cost(choice) < Infinity,
  );
  return choices.sort((one, other) => cost(one) - cost(other))[0];
}

/** Redraws the board, and leaves the focus near where it was. */
export function keepingFocus(stage, redraw) {
  const focused = stage.contains(document.activeElement) && document.activeElement;
  const point = focused && centreOf(focused);
  redraw();
  if (focused && (!focused.isConnected || focused === stage)) {
    (nearest(stage, point) ?? stage).focus({ preventScroll: true });
  }
}

export function listenToKeys(stage, shortcuts) {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("select, input:not([type=checkbox])")) return;
    const way = WAYS[key];
    if (way && stage.contains(target)) nearest(stage, centreOf(target), way)?.focus();
    else if (way?.[0])
      stage.querySelector(".choice")?.focus(); // up and down still scroll the page
    else if (Object.hasOwn(shortcuts, key.toLowerCase())) shortcuts[key.toLowerCase()]();
    else return;
    event.preventDefault();
  });
}
