import os
import re
import sys
from pathlib import Path

import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
# Read now, before the fixtures replace it: the caller's tables spare solving Rubik's Magic again.
CALLERS_TABLES = os.environ.get("SOLVOX_TABLES") and os.path.abspath(os.environ["SOLVOX_TABLES"])


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@each_notebook
def test_outputs_are_saved_and_name_no_folder(path):
    cells = code_cells(nbformat.read(path, 4))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    for output in outputs:
        assert output.output_type != "error" and output.get("name") != "stderr"
        text = output.get("text") or output.data["text/plain"]
        assert not re.search(r"(?<![\w./])/[a-z]{3,}/", text)


@pytest.mark.release
@each_notebook
def test_it_runs(path, monkeypatch, tmp_path):
    from nbclient import NotebookClient

    if CALLERS_TABLES:
        monkeypatch.setenv("SOLVOX_TABLES", CALLERS_TABLES)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbformat.read(path, 4)
    saved = [bool(cell.outputs) for cell in code_cells(notebook)]
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    assert [bool(cell.outputs) for cell in code_cells(notebook)] == saved
