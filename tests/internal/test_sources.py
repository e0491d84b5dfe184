import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mien
from mien._internal.sources import imported_by

PACKAGE = Path(mien.__file__).parent


def test_imports_are_those_that_pythons_parser_finds():
    def direct(file):
        names = []
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
            elif isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
        return {modules[name] for name in names if name in modules}

    files = list(PACKAGE.rglob("*.py"))
    modules = {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in files
    }
    for file in files:
        assert direct(file) <= imported_by(file)
    assert not any("training" in file.parts[-2] for file in imported_by(PACKAGE / "_internal/linear.py"))


@pytest.fixture
def run_in_copy(tmp_path):
    """Run code with a small copy of the package, whose files the test may edit."""
    shutil.copytree(PACKAGE / "_internal", tmp_path / "mien/_internal", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "mien/__init__.py").touch()
    env = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": ""}
    return lambda code: subprocess.check_output([sys.executable, "-c", code], env=env, cwd=tmp_path, text=True).strip()


def test_a_kernel_is_compiled_again_when_what_it_inlines_changes(tmp_path, run_in_copy):
    kernel = "from mien._internal.jit import kernel\nfrom mien.{} import {}\n@kernel\ndef {}():\n    return {}\n"
    (tmp_path / "mien/outer.py").write_text(kernel.format("inner", "inner", "outer", "inner()"))
    (tmp_path / "mien/inner.py").write_text(kernel.format("constant", "VALUE", "inner", "VALUE"))
    (tmp_path / "mien/constant.py").write_text("VALUE = 1")
    code = "from mien.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    assert run_in_copy(code) == "1 0"
    (tmp_path / "mien/unrelated.py").write_text("VALUE = 3")
    assert run_in_copy(code) == "1 1"
    (tmp_path / "mien/constant.py").write_text("VALUE = 2")
    assert run_in_copy(code) == "2 0"


def test_the_packages_digest_follows_any_file(tmp_path, run_in_copy):
    code = "from mien._internal.sources import package_digest; print(package_digest())"
    before = run_in_copy(code)
    assert run_in_copy(code) == before
    with (tmp_path / "mien/_internal/kmeans.py").open("a") as source:
        source.write("# edited\n")
    assert run_in_copy(code) != before
