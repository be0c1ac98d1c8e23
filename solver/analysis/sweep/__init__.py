"""Solves a game at every setting of some of its options."""

import itertools
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from games.kit.errors import ResourceError, RulesError, UsageError
from games.kit.game import Game
from games.kit.options import Setting, options_of
from games.loading.catalogue import title_of
from games.loading.spec import (
    GameLike,
    Spec,
    changed_options,
    name_of,
    read_spec,
    restore_shared_data,
)
from solver.analysis.grundy import grundy_values, require_grundy
from solver.analysis.sweep.periods import find_periods
from solver.analysis.sweep.settings import read_axes
from solver.model.results import Summary
from solver.pipeline.resources import Resources
from solver.pipeline.solving import open_stored
from solver.pipeline.solving import solve as solve_game
from solver.pipeline.tableless import solve_start
from solver.present.sweep import Point, Sweep
from solver.present.wording import describe, spell
from solver.runtime.progress import QUIET, Progress
from solver.runtime.time_limit import NOTHING_PROVED, OutOfTimeError, value_limit
from solver.store.places import Folder, tables_folder

_SKIPPED_NAMED = 4
_QUICK_SECONDS = 1


def sweep(
    game: GameLike | Spec,
    /,
    *options: str,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    value_only: bool | Iterable[Setting] | None = None,
    grundy: bool | Iterable[Setting] | None = None,
    seconds: float | Iterable[Setting] | None = None,
    progress: Progress = QUIET,
    **named: str | Setting | Iterable[Setting],
) -> Sweep:
    """A summary for each setting that the game allows, and the period if the values repeat.

    An option is text, such as "cells=1..199" or "line=2,3", or a keyword: `cells=range(1, 200)`.
    `value_only` and `seconds` are as in `solve`, and `grundy` as in `query`, unless the game has an
    option of that name.

    >>> solver.sweep("oddswins", "cells=1..41").periods[0].length
    8
    """
    spec = game if isinstance(game, Spec) else read_spec(game)
    if value_only is not None and "value-only" in options_of(spec.kind):
        named["value_only"], value_only = value_only, False
    if seconds is not None and "seconds" in options_of(spec.kind):
        named["seconds"], seconds = cast(Setting, seconds), None
    if grundy is not None and "grundy" in options_of(spec.kind):
        named["grundy"], grundy = grundy, False
    axes = read_axes(spec.kind, options, named)
    return sweep_axes(
        spec,
        axes,
        tables,
        solve,
        bool(value_only),
        progress,
        cast(float, seconds),
        bool(grundy),
        trust_symmetries,
    )


def sweep_axes(
    spec: Spec,
    axes: dict[str, list[Setting]],
    tables: Folder | None,
    solve: bool,
    value_only: bool,
    progress: Progress,
    seconds: float | None = None,
    grundy: bool = False,
    trust_symmetries: bool = False,
) -> Sweep:
    limit = value_limit(value_only, seconds)
    if value_only and not solve:
        raise UsageError("--value-only cannot go with --no-solve. Leave one out.")
    allowed: dict[Point, Game] = {}
    skipped: dict[str, str] = {}
    for point in itertools.product(*axes.values()):
        settings = dict(zip(axes, point, strict=True))
        try:
            allowed[point] = spec.build(**settings)
        except (UsageError, RulesError) as refusal:
            if not isinstance(refusal, UsageError) and not _is_refusal(refusal):
                raise
            skipped[spell(settings)] = str(refusal)
    if skipped:
        if not allowed:
            raise UsageError(f"The game refuses every setting. {_first_reason(skipped)}")
        progress.notice(_skipped_notice(skipped))
    for each in allowed.values() if grundy else ():
        require_grundy(each)
    solved = {}
    for done, (point, each) in enumerate(allowed.items()):
        progress.update("Sweeping", done, len(allowed))
        labelled = _Labelled(progress, done, len(allowed))
        resources = Resources(
            progress=labelled, time_limit=limit, trust_symmetries=trust_symmetries
        )
        restore_shared_data(each)
        limit.proved = lambda: NOTHING_PROVED
        try:
            solved[point] = _summary(each, tables, solve, value_only, resources)
            if grundy:
                (value,) = grundy_values(each, [each.start()], resources)
                solved[point] = replace(solved[point], grundy=value)
        except OutOfTimeError as error:
            raise OutOfTimeError(_time_notice(each, error, axes, solved)) from None
    result = Sweep(_common_name(each, spec, axes), axes, solved, skipped)
    result.periods += find_periods(result)
    return result


def _is_refusal(error: RulesError) -> bool:
    """A user's own game may refuse a setting in Python's usual ways."""
    return isinstance(error.__cause__, ValueError | AssertionError)


def _summary(
    game: Game, tables: Folder | None, solve: bool, value_only: bool, resources: Resources
) -> Summary:
    trust = resources.trust_symmetries
    if not solve:
        return open_stored(game, tables, solve=False, trust_symmetries=trust).summary
    try:
        if value_only:
            resources.time_limit.check()
            return solve_start(game, resources, tables_folder(tables), value_only=True)
        return solve_game(game, tables=tables, trust_symmetries=trust, progress=resources.progress)
    except OutOfTimeError:
        raise
    except (ResourceError, RulesError) as error:
        kept = "" if value_only else "; the settings before it are stored"
        raise (RulesError if isinstance(error, RulesError) else ResourceError)(
            f"The sweep stopped at {name_of(game)}{kept}. {error}"
        ) from error


class _Labelled(Progress):
    """Keeps the sweep's own bar up through quick solves, and shows a slow solve's stages."""

    def __init__(self, progress: Progress, done: int, total: int) -> None:
        self._progress, self._label = progress, f"{done + 1} of {total}"
        self._shown_from = time.monotonic() + _QUICK_SECONDS

    def update(self, stage: str, done: float, total: float | None) -> None:
        if time.monotonic() >= self._shown_from:
            self._progress.update(f"{self._label}: {stage}", done, total)

    def notice(self, message: str) -> None:
        self._progress.notice(message)


def _common_name(game: Game, spec: Spec, swept: Iterable[str]) -> str:
    """The name without the options that vary."""
    changed = changed_options(game)
    base = name_of(game).removesuffix(f":{','.join(changed)}")
    fixed = [each for each in changed if each.partition("=")[0] not in swept]
    if spec.inverted and "misere" in swept:  # the settings are those of the name that was given
        base = title_of(spec.build(**game.options | {"misere": False})).lower()
    return f"{base}:{','.join(fixed)}" if fixed else base


def _time_notice(
    game: Game, error: Exception, axes: Iterable[str], solved: dict[Point, Summary]
) -> str:
    lines = [
        f"  {spell(dict(zip(axes, point, strict=True)))}: {describe(summary)}"
        for point, summary in solved.items()
    ]
    before = " Before it:" * bool(lines)
    return "\n".join([f"The sweep stopped at {name_of(game)}. {error}{before}", *lines])


def _first_reason(skipped: dict[str, str]) -> str:
    return "At {}: {}".format(*next(iter(skipped.items())))


def _skipped_notice(skipped: dict[str, str]) -> str:
    more = len(skipped) - _SKIPPED_NAMED
    names = " ".join(itertools.islice(skipped, _SKIPPED_NAMED)) + f" and {more:,} more" * (more > 0)
    return f"Skipped what the game refuses: {names}. {_first_reason(skipped)}"
