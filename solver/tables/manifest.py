"""A table's `_manifest.json`: what the table is for, what it found, and its parts' checksums."""

import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from games.kit.errors import TableError
from games.kit.options import Setting
from solver.keys import NARROW, KeyType, bits_held, key_type
from solver.runtime.files import Damage, open_plain, write_durably
from solver.version import __version__

MANIFEST = "_manifest.json"
#: The newest format. A table is written in the oldest that can hold it.
FORMAT = 3
#: The length of `Identity.source`. The first two releases wrote a shorter one.
SOURCE_DIGITS = 32
#: A field of the summary, which is there while nothing has checked the symmetries.
TRUSTED = "symmetries_trusted"
_MOST_BYTES = 256 << 20
_PART_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}\.parquet")


class Identity(NamedTuple):
    """The rules that a table is for."""

    name: str
    options: dict[str, Setting]
    version: int
    #: A digest of how the rules behave on fixed playouts.
    fingerprint: str
    #: A digest of a user's own code. A built-in game has none, so that it can be reformatted.
    source: str | None


@dataclass(frozen=True)
class Part:
    """A Parquet file: a key range of one tier, or several whole tiers in one row group."""

    file: str
    #: [tier, rows] for each tier, in the order of the file's rows.
    tiers: list[list[int]]
    rows: int
    first_key: int
    last_key: int
    bytes: int
    sha256: str
    #: A span is the bytes of one row group, or of the footer. Each has its own checksum.
    span_ends: list[int]
    span_crc32: list[int]


@dataclass(frozen=True)
class Manifest:
    """The file's content, without its format and its checksum."""

    solvox: str
    game: str
    title: str
    identity: Identity
    #: The start's outcome, the counts of positions and rows, and the seconds that the solve took.
    summary: dict[str, Any]
    #: The number of positions with each tier, value and remoteness.
    census: list[dict[str, Any]]
    parts: list[Part]
    #: What the rows hold beside their values. It is None for the columns of format 1.
    valuation: str | None = None
    #: The length of every key in format 3. It is None where a key is an int64.
    key_bytes: int | None = None

    @property
    def key_type(self) -> KeyType:
        return key_type(8 * self.key_bytes) if self.key_bytes else NARROW

    def is_older(self) -> bool:
        """Tells whether this is a table of a user's game that another release wrote."""
        source = self.identity.source
        return source is not None and (self.solvox != __version__ or len(source) < SOURCE_DIGITS)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    version = 3 if manifest.key_bytes else 2 if manifest.valuation else 1
    content = {"format": version, **{name: vars(manifest)[name] for name in _ADDED[version]}}
    content |= {name: item for name, item in vars(manifest).items() if name not in _ADDED[FORMAT]}
    content |= {"identity": manifest.identity._asdict(), "parts": list(map(vars, manifest.parts))}
    content["checksum"] = checksum(content)
    entries = (f'"{name}": {_in_lines(item)}' for name, item in content.items())
    write_durably(folder / MANIFEST, "{\n" + ",\n".join(entries) + "\n}\n")


def read_manifest(folders: Iterable[Path]) -> Manifest:
    """Reads the manifest in the first of the folders that has one, or raises Damage."""
    with open_plain(folders, MANIFEST) as file:
        try:
            content = json.loads(file.read(min(os.fstat(file.fileno()).st_size, _MOST_BYTES)))
        except (OSError, ValueError, RecursionError):
            raise Damage(MANIFEST, "is not valid JSON") from None
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is int and version > FORMAT:
        raise TableError(
            f"{file.name} is in table format {version}, which is newer than this solvox reads "
            f"(format {FORMAT}). Upgrade solvox, or choose another folder with --tables."
        )
    if type(version) is not int or version < 1:
        raise Damage(MANIFEST, "names no known table format")
    if content.get("checksum") != checksum(content):
        raise Damage(MANIFEST, "does not match its checksum")
    content |= dict.fromkeys(_ADDED[FORMAT].keys() - _ADDED[version].keys())
    shapes = [_SHAPE, _ADDED[version], {} if content.get("valuation") else _UNNAMED_VALUATION]
    if not all(_fits(content, shape) for shape in shapes):
        raise Damage(MANIFEST, "lacks a field, or has one of the wrong type")
    content["identity"] = _build(Identity, content["identity"])
    content["parts"] = [_build(Part, part) for part in content["parts"]]
    manifest: Manifest = _build(Manifest, content)
    if not _is_consistent(manifest):
        raise Damage(MANIFEST, "has a list of parts that makes no sense")
    return manifest


def checksum(content: dict[str, Any]) -> str:
    """Returns a checksum that ignores spacing, so that git may change the line endings."""
    covered = {name: item for name, item in content.items() if name != "checksum"}
    text = json.dumps(covered, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def in_order(parts: list[Part]) -> bool:
    """Tells whether the rows ascend by tier and key from each part to the next."""
    return all(
        (earlier.tiers[-1][0], earlier.last_key) < (later.tiers[0][0], later.first_key)
        for earlier, later in itertools.pairwise(parts)
    )


def _in_lines(item: Any) -> str:
    if isinstance(item, list):
        return "[\n" + ",\n".join(map(json.dumps, item)) + "\n]"
    return json.dumps(item)


def _build(kind: Any, content: dict[str, Any]) -> Any:
    """Makes a record from JSON, and ignores any fields that a later solvox has added."""
    return kind(**{name: content[name] for name in kind.__annotations__})


# A shape is a type, a literal, a tuple of alternatives, or a list or dict of shapes.
_VALUE = ("win", "draw", "loss", None)
_SHAPE = {
    **dict.fromkeys(("solvox", "game", "title"), str),
    "identity": {
        **{"name": str, "options": dict, "version": int},
        **{"fingerprint": str, "source": (str, None)},
    },
    "summary": {
        **{"value": _VALUE, "remoteness": (int, None)},
        **dict.fromkeys(("positions", "wins", "losses", "draws", "rows"), int),
        "seconds": (float, int),
    },
    "census": [{"tier": int, "value": _VALUE, "remoteness": (int, None), "positions": int}],
    "parts": [
        {
            **{"file": str, "tiers": [[int]], "sha256": str},
            **dict.fromkeys(("rows", "first_key", "last_key", "bytes"), int),
            **{"span_ends": [int], "span_crc32": [int]},
        }
    ],
}
#: The fields that each format has beyond those of format 1.
_ADDED: dict[int, dict[str, Any]] = {
    1: {},
    2: {"valuation": str},
    3: {"valuation": (str, None), "key_bytes": (8, 16, 24, 32)},
}
_UNNAMED_VALUATION = {"summary": {"chances": ([int], None)}}


def _fits(item: Any, shape: Any) -> bool:
    if isinstance(shape, type):
        return type(item) is shape
    if isinstance(shape, tuple):
        return any(_fits(item, each) for each in shape)
    if isinstance(shape, dict):
        return type(item) is dict and all(k in item and _fits(item[k], shape[k]) for k in shape)
    if shape == [int]:  # these lists are long, and every query checks them
        return type(item) is list and set(map(type, item)) <= {int}
    if isinstance(shape, list):
        return type(item) is list and all(_fits(each, shape[0]) for each in item)
    return type(item) is type(shape) and bool(item == shape)


def _is_consistent(manifest: Manifest) -> bool:
    parts, chances = manifest.parts, None if manifest.valuation else manifest.summary["chances"]
    key_bits = bits_held(manifest.key_type)
    return (
        all(_is_sound(part, key_bits) for part in parts)
        and in_order(parts)
        and len({part.file for part in parts}) == len(parts) > 0
        and sum(part.rows for part in parts) == manifest.summary["rows"]
        and (chances is None or (len(chances) == 4 and chances[3] > 0))
    )


def _is_sound(part: Part, key_bits: int) -> bool:
    return (
        _PART_NAME.fullmatch(part.file) is not None
        and all(len(tier) == 2 and tier[1] > 0 for tier in part.tiers)
        and all(a[0] < b[0] for a, b in itertools.pairwise(part.tiers))
        and sum(rows for _, rows in part.tiers) == part.rows > 0
        and all(0 <= key < 1 << key_bits for key in (part.first_key, part.last_key))
        and len(part.span_ends) == len(part.span_crc32) >= 2
        and (len(part.tiers) == 1 or len(part.span_ends) == 2)
        and part.span_ends == sorted(part.span_ends)
        and 0 < part.span_ends[0] < part.span_ends[-1] == part.bytes
    )
