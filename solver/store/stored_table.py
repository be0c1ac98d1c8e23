"""A table on disk: its summary, and its rows by tier and key."""

import bisect
import contextlib
import functools
import itertools
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import TableError, quoted
from games.kit.game import Game
from games.loading.spec import name_of
from solver.model.oracle import Oracle
from solver.model.results import VALUE_CODES, CensusRow, Summary
from solver.model.rows import Piece, Rows
from solver.model.valuations import valuation_of
from solver.model.valuations.base import Valuation
from solver.runtime.machine import thread_count
from solver.runtime.progress import QUIET, Progress, Stage
from solver.runtime.tuning import Tuning
from solver.store.files import Damage
from solver.store.manifest import TRUSTED, Identity, Manifest, read_manifest
from solver.store.part_reader import PartReader
from solver.store.places import TablePaths

_GROUPS_CACHED = 64
_GROUPS_A_SHARE = 16
_MOST_THREADS = 8  # part of each read holds the GIL


class _TierPart(NamedTuple):
    """The rows of one tier in one part."""

    reader: PartReader
    within_group: slice


#: A row group, and the range of some ascending keys that only it can hold.
_Home = tuple[_TierPart, int, slice]


class StoredTable(Oracle):
    """Safe on any thread. Every fault is a TableError that names the file and the way out."""

    def __init__(self, game: Game, paths: TablePaths, identity: Identity, tuning: Tuning) -> None:
        super().__init__(game)
        self.paths, self.folder, self.tuning = paths, paths.folder, tuning
        self._identity, self._game_name = identity, name_of(game)
        self._cached_group = functools.lru_cache(_GROUPS_CACHED)(PartReader.read)
        self._adopt(self._read_manifest())

    def __len__(self) -> int:
        return int(self.manifest.summary["rows"])

    @property
    def summary(self) -> Summary:
        stored = self.manifest.summary
        details = self.valuation.details_in(stored)
        start = self.valuation.outcome(VALUE_CODES[stored["value"]], stored["remoteness"], details)
        counts = ("positions", "wins", "losses", "draws", "rows", "seconds")
        return Summary(
            name_of(self.game),
            dict(self.game.options),
            **vars(start),
            **{name: stored[name] for name in counts},
            table=str(self.folder),
            symmetries_trusted=stored.get(TRUSTED),
        )

    @property
    def census(self) -> list[CensusRow]:
        rows = self.manifest.census
        return [CensusRow(r["tier"], r["value"], r["remoteness"], r["positions"]) for r in rows]

    def close(self) -> None:
        """Frees the cached rows."""
        self._cached_group.cache_clear()

    def lookup(self, tier: int, keys: NDArray[np.int64]) -> tuple[NDArray[np.bool_], Rows]:
        """It reads each row group at most once, and many of them on several threads."""
        manifest = self.manifest
        try:
            with self._explain_damage():
                return self._lookup(tier, keys)
        except TableError:
            if (current := self._read_manifest()) == manifest:
                raise
        self._adopt(current)  # the game has been solved again since the table was opened
        return self.lookup(tier, keys)

    def pieces(self, *tiers: int) -> list[Piece]:
        """The tiers' row groups, in key order. Here `most_rows` is exact."""
        with self._explain_damage():
            return [
                Piece(
                    tier,
                    len(range(part.reader.group_rows(group))[part.within_group]),
                    functools.partial(self._load, tier, part, group),
                )
                for tier in tiers
                for part in self._tier_parts.get(tier, [])
                for group in range(part.reader.groups)
            ]

    def chunks(self, tier: int | None = None) -> Iterator[Rows]:
        """One tier's rows, or every tier's, ascending by tier and key."""
        for each in self.tiers if tier is None else [tier]:
            for piece in self.pieces(each):
                yield from piece.load()

    def chunks_from(self, tier: int, key: int) -> Iterator[Rows]:
        """One tier's rows, without the row groups that lie wholly before a key."""
        parts = self._tier_parts.get(tier, [])
        first = bisect.bisect_left(parts, key, hi=max(len(parts) - 1, 0), key=_last_key)
        with self._explain_damage():
            for part in parts[first:]:
                for group in range(part.reader.group_of(key), part.reader.groups):
                    yield from self._load(tier, part, group)

    def check_sizes(self) -> None:
        """Finds a part that is missing or cut short, without reading any."""
        with self._explain_damage():
            for reader in self._readers:
                reader.check_size()

    def check_files(self, progress: Progress = QUIET) -> None:
        """Checks every byte, and that no stray part would mislead a program that reads them all."""
        stage = Stage("Checking files", self.bytes, progress)
        with self._explain_damage():
            for reader in self._readers:
                reader.check_whole()
                stage.advance(reader.part.bytes)
            listed = {part.file for part in self.manifest.parts}
            for path in sorted(self.folder.glob("*.parquet")):
                if path.name not in listed:
                    raise TableError(
                        f"{path} is not listed in the table's manifest, and would mislead a "
                        "program that reads the whole folder. Move it elsewhere."
                    )

    def fault(self, what: str) -> TableError:
        """An error that says what is wrong with this table, and how to rebuild it."""
        words = ["solvox", "solve", self._game_name, "--force"]
        command = shlex.join([*words, "--tables", str(self.folder.parent)])
        return TableError(f"{what} Rebuild the table with: {command}")

    def disagreement(self, position: str) -> TableError:
        return self.fault(
            f"The table in {self.folder} disagrees with the rules at {position}. If the game is "
            "your own, test it with `solvox check` first."
        )

    def _lookup(self, tier: int, keys: NDArray[np.int64]) -> tuple[NDArray[np.bool_], Rows]:
        found = np.zeros(len(keys), np.bool_)
        answers = self.valuation.blank(tier, len(keys))
        order = np.argsort(keys)
        wanted = keys[order]

        def look_in(homes: Sequence[_Home], groups: Iterable[Rows]) -> None:
            for (part, _, some), group in zip(homes, groups, strict=True):
                rows = group.select(part.within_group)
                at = rows.keys[:-1].searchsorted(wanted[some])
                found[order[some]] = rows.keys[at] == wanted[some]
                answers.fill(order[some], rows.select(at))

        homes = list(_homes(self._tier_parts.get(tier, []), wanted))
        if len(homes) <= _GROUPS_CACHED:
            look_in(homes, (self._cached_group(part.reader, group) for part, group, _ in homes))
            return found, answers
        from solver.runtime.workers import Workers  # which a single query need not load

        # So many groups would only flush the cache.
        units = []
        for reader, its_homes in itertools.groupby(homes, lambda home: home[0].reader):
            while share := list(itertools.islice(its_homes, _GROUPS_A_SHARE)):
                groups = reader.read_each([group for _, group, _ in share])
                units.append(functools.partial(look_in, share, groups))
        with Workers(min(thread_count(None), _MOST_THREADS)) as workers:
            workers.run(units)
        return found, answers

    def _load(self, tier: int, part: _TierPart, group: int) -> Iterator[Rows]:
        # A stream would flush the cache, but a group of many tiers is wanted many times.
        read = self._cached_group if len(part.reader.part.tiers) > 1 else PartReader.read
        with self._explain_damage():
            rows = read(part.reader, group)
        yield rows.select(part.within_group, tier)

    def _read_manifest(self) -> Manifest:
        with self._explain_damage():
            try:
                manifest = read_manifest(self.paths.homes())
            except Damage:
                from solver.store.ownership import require_ours, table_files

                require_ours(self.folder, table_files(self.folder))
                raise
        theirs, ours = manifest.identity, self._identity
        if (theirs.name, theirs.options) != (ours.name, ours.options):
            raise self.fault(
                f"The table in {self.folder} is for {quoted(manifest.title)} "
                f"({quoted(manifest.game, 300)}), not for {self._game_name}."
            )
        valuation = self._valuation_in(manifest)
        if theirs != ours or not valuation.fits(manifest.valuation, manifest.summary):
            raise self.fault(f"The table in {self.folder} is for other rules of {self._game_name}.")
        return manifest

    def _valuation_in(self, manifest: Manifest) -> Valuation:
        return valuation_of(self.game, exact=manifest.valuation is None)

    def _adopt(self, manifest: Manifest) -> None:
        self.valuation = self._valuation_in(manifest)
        readers = [PartReader(self.paths.homes(), part, self.valuation) for part in manifest.parts]
        parts: dict[int, list[_TierPart]] = {}
        tiers: dict[int, int] = {}
        for reader in readers:
            first = 0
            for tier, rows in reader.part.tiers:
                parts.setdefault(tier, []).append(_TierPart(reader, slice(first, first + rows)))
                tiers[tier] = tiers.get(tier, 0) + rows
                first += rows
        #: The number of rows in each tier, ascending by tier.
        self.tiers = tiers
        #: The size of all the parts.
        self.bytes = sum(part.bytes for part in manifest.parts)
        self._readers, self._tier_parts, self.manifest = readers, parts, manifest

    @contextlib.contextmanager
    def _explain_damage(self) -> Iterator[None]:
        try:
            yield
        except Damage as damage:
            path = self.folder / damage.file
            raise self.fault(f"The table is damaged: {path} {damage.fault}.") from None


def _homes(parts: list[_TierPart], keys: NDArray[np.int64]) -> Iterator[_Home]:
    done = 0
    while parts and done < len(keys):
        key = int(keys[done])
        part = parts[bisect.bisect_left(parts, key, hi=len(parts) - 1, key=_last_key)]
        group = part.reader.group_of(key)
        is_last = part is parts[-1] and group == part.reader.groups - 1
        end = (
            len(keys) if is_last else int(keys.searchsorted(part.reader.last_keys[group], "right"))
        )
        yield part, group, slice(done, end)
        done = end


def _last_key(part: _TierPart) -> int:
    return part.reader.part.last_key
