"""CI runs no benchmark, so this is what notices when one falls behind the package."""

import ast
import importlib
from pathlib import Path

import pytest

BENCHMARKS = sorted((Path(__file__).parents[1] / "benchmarks").glob("*.py"))


@pytest.mark.filterwarnings("ignore:builtin type")  # as an error, this warning of SWIG's crashes pypylon
def test_every_benchmark_imports_and_so_does_all_that_its_functions_import():
    pytest.importorskip("torch", reason="needs the train extra")
    assert "features.py" in [path.name for path in BENCHMARKS]
    for path in BENCHMARKS:
        importlib.import_module(f"benchmarks.{path.stem}")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(("benchmarks", "cockpit_gaze", "tests")):
                exec(compile(ast.Module([node], []), path, "exec"), {})
