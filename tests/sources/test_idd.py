import json

import numpy as np
import pytest
from PIL import Image

from labelmerge.datasets.parts import open_part
from labelmerge.errors import DataError

SQUARE = [[1, 1], [4, 1], [4, 4], [1, 4]]


def frame_of(tmp_path, *objects):
    folder = tmp_path / "gtFine/train/1"
    folder.mkdir(parents=True)
    objects = [{"deleted": 0, "polygon": SQUARE} | item for item in objects]
    (folder / "1_gtFine_polygons.json").write_text(json.dumps({"imgWidth": 8, "imgHeight": 6, "objects": objects}))
    part = open_part("idd", tmp_path, ids="native")
    return part.pipeline.frame(part.refs[0])


def test_real_frames_equal_those_of_idds_own_tool(real_data):
    part = open_part("idd", real_data / "idd", ids="native")
    assert len(part.refs) == 14
    for ref in part.refs:
        frame, expected = part.pipeline.frame(ref), Image.open(real_data / f"expected/idd_ids/{ref.key}.png")
        np.testing.assert_array_equal(frame.runs.to_array(frame.semantic_table), expected)


def test_level_3_matches_the_published_masks(real_data):
    part = open_part("idd", real_data / "idd", "idd-level3")
    shares = []
    for ref in part.refs:
        for file in real_data.glob("idd/gtFine/*/{}/{}_gtFine_labellevel3Ids.png".format(*ref.key.split("_"))):
            frame = part.pipeline.frame(ref)
            shares.append((frame.runs.to_array(frame.semantic_table) != np.array(Image.open(file))).mean())
    assert len(shares) == 13
    assert max(shares) <= 1e-5


def test_lite_is_refused_with_the_reason(real_data):
    with pytest.raises(DataError, match="7 classes are too coarse"):
        open_part("idd", real_data / "idd_lite")


def test_plates_and_deleted_and_degenerate_polygons_are_not_drawn(tmp_path):
    frame = frame_of(
        tmp_path,
        {"label": "cargroup"},
        {"label": "license plate"},
        {"label": "no such label", "deleted": 1},
        {"label": "bus", "polygon": []},
        {"label": "bus", "polygon": SQUARE[:2]},
    )
    assert [(s.category_id, s.iscrowd, s.area) for s in frame.panoptic_segments] == [(12, 1, 16)]
    assert frame.notes == {"deleted polygons skipped": 1, "polygons of fewer than 3 points skipped": 2}


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"label": "carr"}, "no label 'carr'. Did you mean 'car'"),
        ({"label": "van"}, "relabelled it in place"),
        ({"label": "car", "polygon": SQUARE * 2501}, "10,004 vertices in one polygon are past the limit"),
        ({"label": "car", "polygon": [[1e30, 0], *SQUARE]}, "the limit is"),
        ({"label": "car", "polygon": [[1], [2], [3]]}, r"objects\[0\].polygon\[0\]"),
    ],
)
def test_bad_polygons_are_refused(tmp_path, item, message):
    with pytest.raises(DataError, match=f"1_gtFine_polygons.json.*{message}"):
        frame_of(tmp_path, item)


def test_masks_made_by_idds_tools_do_not_pass_as_cityscapes(copy_of):
    root = copy_of("idd")
    Image.new("L", (4, 4), 12).save(root / "gtFine/train/7/004210_gtFine_labelids.png")
    with pytest.raises(DataError, match="looks like idd"):
        open_part("cityscapes", root)


def test_both_parts_are_found_side_by_side(copy_of, tmp_path):
    second = copy_of("idd").rename(tmp_path / "idd20kII")
    for kind in "gtFine", "leftImg8bit":
        (tmp_path / "IDD_Segmentation" / kind / "train").mkdir(parents=True)
        (second / kind / "train/7").rename(tmp_path / "IDD_Segmentation" / kind / "train/7")
    refs = open_part("idd", tmp_path).refs
    assert len(refs) == 6
    assert all(ref.image for ref in refs)
