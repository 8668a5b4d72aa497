import json
import os
import subprocess
import sys

import pytest

SCRIPT = """
import json, sys
import numpy as np
from labelmerge.masks.jit import kernel
from labelmerge.masks.simd import load_word

@kernel
def word(data, at):
    return load_word(data, at)

data = np.arange(8, dtype=np.uint8)
assert word(data, 1) == 0x04030201
try:
    checked = word(data[:4], 1) is None
except IndexError:
    checked = True
print(json.dumps({"cached": bool(word.stats.cache_hits), "scipy": "scipy.linalg" in sys.modules, "checked": checked}))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(**settings):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        command = [sys.executable, tmp_path / "script.py"]
        return json.loads(subprocess.run(command, env=inherited | settings, stdout=subprocess.PIPE, check=True).stdout)

    return run


def test_a_damaged_cache_is_rebuilt(run, tmp_path):
    run()
    (code,), (index,) = tmp_path.rglob("*.nbc"), tmp_path.rglob("*.nbi")
    damaged = bytearray(code.read_bytes())
    damaged[len(damaged) // 4] ^= 0xFF
    code.write_bytes(damaged)
    assert not run()["cached"]
    index.write_bytes(index.read_bytes()[:40])
    assert not run()["cached"]
    assert run() == {"cached": True, "scipy": False, "checked": False}
    assert run(NUMBA_BOUNDSCHECK="1")["checked"]


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs user ids")
def test_without_a_writable_package_or_home_only_a_private_folder_is_used(run, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # A file in a folder's place stops even root.
    settings = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "TMPDIR": str(tmp_path)}
    run(**settings)
    assert run(**settings)["cached"]
    (tmp_path / f"labelmerge-kernels-{os.getuid()}").chmod(0o777)
    assert not run(**settings)["cached"]
