"""The disk cache of compiled kernels, on a small package of kernels with the real jit/."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fasttree_kernels
from fasttree_kernels.jit import cache

PACKAGE = Path(fasttree_kernels.__file__).parent
HEAD = "from fasttree_kernels.jit import helper, kernel\n"
MODULES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "helpers": HEAD + "from fasttree_kernels import constants\n"
    "@helper\ndef stepped(x): return x + constants.STEP\n",
    "kernels": HEAD + "from fasttree_kernels.helpers import (\n    stepped,\n)\n"
    "@kernel\ndef step(x): return stepped(x)\n"
    "@kernel\ndef low(pair): return pair.low\n",
    "pairs": "import collections\nPair = collections.namedtuple('Pair', 'low high')\n",
}
PRELUDE = """
from fasttree_kernels.kernels import low, step
from fasttree_kernels.pairs import Pair
"""

FORK_WHILE_LOADING = """
import gc, os, signal, threading, time
from fasttree_kernels.jit.cache import KernelCache

loading, load = threading.Event(), KernelCache.load
def load_slowly(*args):
    loading.set()
    time.sleep(0.5)
    return load(*args)
KernelCache.load = load_slowly

threading.Thread(target=step, args=[1]).start()
loading.wait()
if os.fork() == 0:
    signal.alarm(60)
    print(step(1.5), gc.isenabled(), flush=True)
    os._exit(0)
os.wait()
print(low(Pair(3, 4)))
"""


class Install:
    def __init__(self, root):
        self.root, self.package = root, root / "fasttree_kernels"
        shutil.copytree(PACKAGE / "jit", self.package / "jit")
        shutil.copy(PACKAGE / "collector.py", self.package)
        for name, source in MODULES.items():
            (self.package / f"{name}.py").write_text(source)

    def edit(self, module, old, new):
        path = self.package / f"{module}.py"
        path.write_text(path.read_text().replace(old, new))

    def entries(self):
        return set(self.root.rglob("*.nbc"))

    def run(self, code="print(step(1))", **settings):
        """What a new process prints, and whether it had to compile."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        env |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(self.root / "home")) | settings
        command = [sys.executable, "-B", "-c", PRELUDE + code]
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), "compiling kernels" in done.stderr


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


@pytest.mark.parametrize("own_folder", [False, True])
def test_a_read_only_cache_is_read(install, own_folder):
    settings = {"NUMBA_CACHE_DIR": str(install.root / "cache")} if own_folder else {}
    assert install.run(**settings) == ("2", True)
    (entry,) = install.entries()
    # Permissions would not stop root.
    read_only = f"""
import sys
def refuse(event, args):
    if event == "open" and str(args[0]).startswith({str(entry.parent)!r}) and args[2] & 3:
        raise PermissionError
sys.addaudithook(refuse)
"""
    assert install.run(read_only + "print(step(1))", **settings) == ("2", False)
    # What it lacks goes to the user's own cache.
    assert install.run(read_only + "print(step(0.5))", **settings) == ("1.5", True)
    assert install.run(read_only + "print(step(0.5))", **settings) == ("1.5", False)
    assert list(entry.parent.glob("*.nbc")) == [entry]


def test_damaged_entries_are_compiled_again(install):
    code = "import numpy as np; print(*(int(step(np.dtype(kind).type(1))) for kind in 'bhiqfd'))"
    install.run(code)
    entries = sorted(install.entries())
    whole = [entry.read_bytes() for entry in entries]
    damaged = [
        b"",
        whole[1][:-100],
        whole[2][:1024] + bytes(512) + whole[2][1536:],
        bytes(len(whole[3])),
        whole[4][:2000] + bytes([whole[4][2000] ^ 1]) + whole[4][2001:],
        whole[0],
    ]
    for entry, content in zip(entries, damaged, strict=True):
        entry.write_bytes(content)
    assert install.run(code) == ("2 2 2 2 2 2", True)
    assert not {entry.read_bytes() for entry in entries[:5]} & set(damaged[:5])
    assert install.run(code) == ("2 2 2 2 2 2", False)


def test_only_entries_of_older_sources_are_removed(install):
    install.run("step(1), step(1.0)")
    install.run(NUMBA_BOUNDSCHECK="1")
    install.run(NUMBA_CPU_NAME="generic")
    older = install.entries()
    assert len(older) == 4
    install.edit("constants", "1", "5")  # which the kernel imports through another module
    assert install.run() == ("6", True)
    assert len(install.entries()) == 1
    assert not install.entries() & older


def test_an_edit_recompiles_only_what_depends_on_it(install):
    assert install.run("print(step(1), low(Pair(3, 4)))") == ("2 3", True)
    install.edit("pairs", "low high", "high low")
    install.edit("jit/lanes", "import", "import ")
    assert install.run() == ("2", False)
    assert install.run("print(low(Pair(3, 4)))") == ("4", True)


def test_every_import_between_kernel_modules_is_seen():
    for path in PACKAGE.rglob("*.py"):
        modules = []
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, path
                modules += [node.module, *(f"{node.module}.{name.name}" for name in node.names)]
            elif isinstance(node, ast.Import):
                modules += [name.name for name in node.names]
        stems = [PACKAGE.parent.joinpath(*module.split(".")) for module in modules]
        files = {file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py")}
        ours = {file for file in files if file.is_file() and file.is_relative_to(PACKAGE)}
        assert set(cache._read(path)[1]) == ours, path


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_fork_while_another_thread_loads_a_kernel(install):
    assert install.run(FORK_WHILE_LOADING)[0].split() == ["2.5", "True", "3"]
