"""Games side by side: their openings, their shares of each value, and what changes."""

from matplotlib.axes import Axes

from games.kit.notation import EMPTY
from solver.analysis.compare.result import Comparison, OpeningBoard, positions_by_value, values_in
from solver.analysis.plots.style import Picture, share_bar, value_grid
from solver.results import Summary
from solver.values import VALUES, describe, legend, share, value_name

_MOVES_SHOWN = 12
_LEAST_LABELLED_SHARE = 0.07


def figure(comparison: Comparison) -> Picture:
    games, changes = comparison.games, comparison._changes_by_game()
    title = f"The first player's openings\n{legend(games)}; * is best"
    picture = Picture(max(8.5, 3.7 * len(games)), 7, title)
    top, bottom = picture.subfigures(2, 1, squeeze=False, height_ratios=[1.15, 1]).flat
    boards = top.subplots(1, len(games))
    for axes, board, game in zip(boards, comparison._boards, games, strict=True):
        _openings(axes, board)
        axes.set_title(f"{game.game}\n{describe(game)}")
    shares, *matrices = bottom.subplots(1, 1 + len(changes), squeeze=False)[0]
    _shares(shares, games)
    for axes, (other, counts) in zip(matrices, changes.items(), strict=True):
        _changes(axes, counts)
        axes.set(xlabel=f"value in {other}", ylabel=f"value in {games[0].game}")
    present = (value for game in games for value, n in positions_by_value(game).items() if n)
    picture.add_key(present, "value for the player to move")
    return picture


def _openings(axes: Axes, board: OpeningBoard) -> None:
    if board.rows:
        cells = [["" if cell == EMPTY else cell for cell in row] for row in board.rows]
        value_grid(axes, cells, board.column_names(), [str(n + 1) for n in range(len(cells))])
        across = "column (moves of one cell only)" if board.is_partial else "column"
        axes.set(xlabel=across, ylabel="row", aspect="equal" if len(cells) > 1 else 2)
    elif moves := board.moves[:_MOVES_SHOWN]:
        value_grid(axes, [[move] for move in moves], [""], [move.move for move in moves])
        shown = f"the best {len(moves)} of {len(board.moves)}" if moves != board.moves else "value"
        axes.set(xlabel=shown, ylabel="move", box_aspect=1)
    else:
        axes.set_axis_off()


def _shares(axes: Axes, games: list[Summary]) -> None:
    for place, game in enumerate(games):
        counts = positions_by_value(game)
        shares = {value: counts[value] / sum(counts.values()) for value in VALUES}
        share_bar(axes, place, shares, 0.5, _LEAST_LABELLED_SHARE)
        axes.text(0.015, place - 0.28, f"{game.game} ({game.positions:,})", va="bottom", fontsize=8)
    axes.set(title="Values of all positions", xlabel="share of positions", ylabel="game", yticks=[])
    axes.set(xlim=(0, 1), ylim=(len(games) - 0.6, -0.7))


def _changes(axes: Axes, counts: dict[tuple[str | None, str | None], int]) -> None:
    olds, news = values_in(counts)
    grid = [[counts.get((old, new), 0) for new in news] for old in olds]
    shared, most = sum(counts.values()), max(counts.values())
    axes.imshow(grid, cmap="Purples", vmin=0, vmax=most, aspect="auto")
    for y, row in enumerate(grid):
        for x, count in enumerate(row):
            colour = "white" if count > 0.6 * most else "black"
            text = share(count, shared) if count else "none"
            axes.text(x, y, text, color=colour, ha="center", va="center")
    axes.set_xticks(range(len(news)), map(value_name, news))
    axes.set_yticks(range(len(olds)), map(value_name, olds))
    axes.set_title(f"{shared:,} shared positions")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
