import contextlib
import io
import random
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from labelmerge.errors import DataError
from labelmerge.files.folder import Folder
from labelmerge.files.tree import Tree


def test_threads_keep_their_own_position_in_an_archive(tmp_path):
    with zipfile.ZipFile(path := str(tmp_path / "a.zip"), "w") as archive:
        for number in range(200):
            archive.writestr(str(number), str(number) * 99)
    files = Folder.at(path).files
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            contents = list(pool.map(lambda number: files[str(number)].read_bytes(), range(200)))
    finally:
        sys.setswitchinterval(interval)
    assert contents == [b"%d" % number * 99 for number in range(200)]


def nested(path, method, contents):
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("labels/inner.zip", inner.getvalue())
    return path


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_an_archive_inside_another_is_read_in_any_order(tmp_path, method):
    rng = random.Random(0)
    contents = {f"masks/{n}.png": rng.randbytes(rng.randrange(90_000)) + bytes(n * 9_000) for n in range(20)}
    found = Tree([nested(tmp_path / "outer.zip", method, contents)]).find("masks/{key}.png")
    assert {one.relative: one.file.read_bytes() for one in rng.sample(found, len(found))} == contents
    assert not found[0].file.beside("absent.png").exists()


def test_a_damaged_inner_archive_gives_only_our_errors(tmp_path):
    rng = random.Random(0)
    contents = {"masks/a.png": rng.randbytes(200) * 500}
    whole = nested(tmp_path / "whole.zip", zipfile.ZIP_DEFLATED, contents).read_bytes()
    for number in range(150):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        (path := tmp_path / f"{number}.zip").write_bytes(damaged)
        with contextlib.suppress(DataError):
            assert all(one.file.read_bytes() == contents["masks/a.png"] for one in Tree([path]).find("masks/*"))
