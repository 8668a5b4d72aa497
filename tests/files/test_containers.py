"""Readers get their bytes from a container, and need no disk."""

import io
import os
import shutil

import pytest

from labelmerge.files.container import Container
from labelmerge.files.folder import Folder
from labelmerge.sources.registry import open_source
from tests.helpers import contents


class Memory(Container):
    def __init__(self, files):
        self.files = {f"/memory/{name}": data for name, data in files.items()}

    def entries(self, folder):
        inside = (path.removeprefix(f"{folder}/") for path in self.files if path.startswith(f"{folder}/"))
        return {path.partition("/")[0]: "/" in path for path in inside}

    def is_file(self, path):
        return path in self.files

    def is_folder(self, path):
        return bool(self.entries(path))

    def size(self, path):
        return len(self.files[path])

    def version(self, path):
        return 0

    def opener(self, path):
        return lambda: io.BytesIO(self.files[path])


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("src", ["cityscapes", "idd", "mvd", "wilddash", "bdd100k", "vedai"])
def test_a_dataset_is_read_from_another_container(src, zipped, example_data, tmp_path):
    shutil.make_archive(tmp_path / "download", "zip", example_data / src)
    root = Folder("/memory", Memory(contents(tmp_path if zipped else example_data / src)))
    theirs, ours = (
        [(ref.key, ref.image.read_bytes(), listing.source.read(ref, False).areas) for ref in listing.refs]
        for listing in (open_source(src, [example_data / src]), open_source(src, [root]))
    )
    assert theirs == ours


@pytest.mark.parametrize(
    "command",
    [
        "convert --src cityscapes --dst wd2 --root ROOT --out s3://bucket/x",
        "convert --src cityscapes --dst wd2 --root s3://bucket/x --out out",
        "convert --src cityscapes --dst wd2 --root ROOT --relabel s3://bucket/x --out out",
        "audit s3://bucket/x",
        "audit --src cityscapes --root ROOT --json s3://bucket/x",
        "evaluate --src cityscapes --gt ROOT --pred s3://bucket/x",
        "mix recipe.yaml --out out",
    ],
)
def test_a_url_is_refused_by_name(command, cli, example_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recipe.yaml").write_text("{dst: wd2, sources: [{src: idd, root: 's3://bucket/x'}]}")
    words = [example_data / "cityscapes" if word == "ROOT" else word for word in command.split()]
    assert "s3://bucket/x: is a URL" in cli(*words, expect=1 if "recipe" in command else 2).err
    assert os.listdir() == ["recipe.yaml"]
