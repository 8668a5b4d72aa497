import json

import numpy as np
import pytest

from labelmerge.errors import UsageError
from labelmerge.outputs import parquet

pq = pytest.importorskip("pyarrow.parquet")


@pytest.fixture
def load(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda out: datasets.load_dataset(str(out / "parquet"), cache_dir=str(tmp_path / "cache"))


def test_datasets_loads_and_decodes_it(convert_town, load):
    out = convert_town("parquet")
    data = load(out)
    assert data.num_rows == {"train": 3, "validation": 2}
    row = data["validation"][0]
    assert (row["key"], row["source"], row["image_id"]) == ("valtown_000000_000004", "cityscapes", 4)
    assert row["image"].size == (row["width"], row["height"]) == (6, 3)
    assert np.array(row["semantic"])[1].tolist() == [13, 13, 13, 11, 11, 255]
    assert np.array(row["panoptic"])[1, :, 0].tolist() == [4, 5, 4, 3, 3, 0]
    assert (
        row["segments_info"] == json.loads((out / "panoptic/val.json").read_text())["annotations"][0]["segments_info"]
    )
    assert [row["image"] and row["image"].getpixel((0, 0))[0] for row in data["train"]] == [10, 20, None]


def test_a_mix_has_each_frame_once(mix_towns, load):
    data = load(mix_towns("parquet,semantic,sets"))
    assert data.num_rows == {"train": 5, "validation": 2}
    assert list(data["validation"]["source"]) == ["new", "old"]
    assert data["train"].column_names[-3:] == ["image", "semantic", "sets"]
    assert data["train"][4]["sets"].size == (6, 3)


def test_without_images_there_is_no_such_column(convert_town):
    assert "image" not in pq.read_schema(convert_town("parquet", images="none") / "parquet/val-00000.parquet").names


def test_shards_and_row_groups_are_bounded(convert_town, load, monkeypatch):
    monkeypatch.setattr(parquet, "GROUP_ROWS", 2)
    assert pq.read_metadata(convert_town("parquet") / "parquet/train-00000.parquet").num_row_groups == 2
    monkeypatch.setattr(parquet, "GROUP_BYTES", 1)
    monkeypatch.setattr(parquet, "SHARD_BYTES", 1)
    out = convert_town("parquet")
    assert sorted(file.name for file in out.glob("parquet/train-*")) == [f"train-0000{n}.parquet" for n in range(3)]
    assert list(load(out)["train"]["image_id"]) == [1, 2, 3]


def test_a_missing_extra_is_named_before_any_writing(convert_town, monkeypatch, tmp_path):
    monkeypatch.setattr(parquet, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match="'parquet' extra"):
        convert_town("parquet")
    assert not (tmp_path / "out").exists()
