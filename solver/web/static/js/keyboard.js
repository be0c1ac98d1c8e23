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

/** Redraws the page. If that takes away what had the focus, it goes to the board, near by. */
export function keepingFocus(stage, redraw) {
  const focused = document.activeElement;
  const point = centreOf(focused);
  redraw();
  const isGone = !focused.isConnected || focused.disabled || focused.closest("[hidden]");
  const isTaken = ![focused, document.body].includes(document.activeElement);
  if ((isGone && !isTaken) || focused === stage) {
    (nearest(stage, point) ?? stage).focus({ preventScroll: true });
  }
}

export function listenToArrows(stage) {
  stage.addEventListener("keydown", (event) => {
    const way = WAYS[event.key];
    if (!way || event.ctrlKey || event.metaKey || event.altKey) return;
    nearest(stage, centreOf(event.target), way)?.focus();
    event.preventDefault();
  });
}

export function listenToKeys(stage, shortcuts) {
  listenToArrows(stage);
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("select, textarea, input:not([type=checkbox]), dialog *")) return;
    if (key === "Enter" && event.repeat) return event.preventDefault(); // held down, it is one press
    if (WAYS[key]?.[0])
      stage.querySelector(".choice")?.focus(); // up and down still scroll the page
    else if (Object.hasOwn(shortcuts, key.toLowerCase())) shortcuts[key.toLowerCase()]();
    else return;
    event.preventDefault();
  });
}
