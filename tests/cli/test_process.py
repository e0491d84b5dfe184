"""What only a new process can show."""

import os
import subprocess
import sys

import pytest
from portraits import COLLINS, HOPPER

KERNEL = """
import logging
from mien._internal.jit import kernel

logging.basicConfig(level=logging.INFO)
print(kernel(lambda x: x + 1)(1))
"""


def python(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, *map(str, args)], text=True, timeout=120, **options)


def imported(*args):
    code = "import sys, mien.cli; assert mien.cli.main() != 2; print(*sys.modules)"
    return set(python("-c", code, *args, check=True).stdout.splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    assert not imported("--help") & {"numpy", "numba", "cv2", "PIL", "fastapi", "rich"}


def test_verify_imports_nothing_that_only_training_needs():
    heavy = {"sklearn", "skimage", "scipy.optimize", "matplotlib", "jinja2", "av", "fastapi", "mien.training.pipeline"}
    assert not imported("verify", HOPPER, COLLINS) & (heavy | {"pydantic"})


@pytest.mark.parametrize("args", [["--help"], ["verify", HOPPER, HOPPER]])
def test_a_broken_pipe_is_status_2(args):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        done = python("-m", "mien", *args, stdout=pipe)
    assert (done.returncode, "Error" in done.stderr) == (2, False)


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is set as on Linux")
@pytest.mark.parametrize("home_is_writable", [True, False])
def test_a_read_only_install_caches_where_it_can(tmp_path, home_is_writable):
    (tmp_path / "hot.py").write_text(KERNEL)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even root
    cache = tmp_path / "cache" if home_is_writable else blocked / "cache"
    env = os.environ | {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
    first = python(tmp_path / "hot.py", env=env)
    assert (first.stdout, "compiling" in first.stderr) == ("2\n", True)
    if home_is_writable:
        assert "compiling" not in python(tmp_path / "hot.py", env=env).stderr
    else:
        assert "NUMBA_CACHE_DIR" in first.stderr
