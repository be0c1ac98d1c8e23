"""Imports run one way. pyproject.toml lists the layers."""

import graphlib
from pathlib import Path

import grimp
from importlinter.cli import lint_imports

ROOT = Path(__file__).parents[1]


def test_no_layer_imports_one_above_it():
    assert lint_imports(str(ROOT / "pyproject.toml"), no_cache=True) == 0


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("solver", "games", exclude_type_checking_imports=True, cache_dir=None)
    # A game reads its `start` option with the reader of positions, which itself calls the game.
    graph.remove_import(importer="games.kit.game", imported="games.text.reading")
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 100
