"""How Labelme's and Supervisely's shapes become objects. Labels: road 1, car 2, person 3; nothing painted 255."""

import numpy as np
import pytest
import yaml

from labelmerge.errors import DataError
from tests.sources.tools.test_exports import PHOTO, filled, labelme, png_text, square, supervisely


def shapes(*names, **more):
    """One pixel for each name, along the diagonal."""
    return [{"label": name, "points": square(n, n), **more} for n, name in enumerate(names)]


def objects(opened):
    frame = opened.frame()
    return [(segment.label, area) for segment, area in zip(frame.segments, frame.areas, strict=True)][1:]


def test_an_old_labelme_file_joins_the_shapes_of_one_numbered_name(export, cli, tmp_path):
    files = {"a.json": labelme(*shapes("car-1", "car-2", "car-1", "person-1", "person", "person"))}
    assert objects(export("labelme", files)) == [(2, 2), (2, 1), (3, 1), (3, 2)]
    cli("policy", "new", export.root, "--out", tmp_path / "draft.yaml")
    assert [x["name"] for x in yaml.safe_load((tmp_path / "draft.yaml").read_text())["labels"]] == ["car", "person"]


def test_names_without_numbers_join_only_on_request(export):
    files = {"a.json": labelme(*shapes("car", "car"))}
    assert objects(export("labelme", files)) == [(2, 1), (2, 1)]
    assert objects(export("labelme", files, join="names")) == [(2, 2)]


def test_a_numbered_name_that_the_policy_has_is_a_class(export):
    labels = ["car", {"name": "car-1", "means": "van"}]
    assert objects(export("labelme", {"a.json": labelme(*shapes("car-1", "car-1"))}, labels)) == [(2, 1), (2, 1)]


def test_numbered_names_in_a_file_with_groups_need_the_option(export):
    files = {"a.json": labelme(*shapes("car-1", "car-2", "car-1", group_id=None))}
    with pytest.raises(DataError, match=r"a\.json: own has no label 'car-1'.*join: names"):
        export("labelme", files).frame()
    assert objects(export("labelme", files, join="names")) == [(2, 2), (2, 1)]


@pytest.mark.parametrize("size", [{}, {"imageWidth": -1, "imageHeight": -1}])
def test_an_embedded_photograph_tells_the_size(export, size):
    files = {"a.json": {"shapes": shapes("car"), "imageData": png_text(PHOTO), **size}}
    assert export("labelme", files).ids().tolist() == filled((2, 0, 1))


@pytest.mark.parametrize(("corner", "box"), [(2.7, (3, 5)), (2.3, (2, 4)), (2.5, (2, 4)), (-0.8, (0, 1))])
def test_a_dragged_mask_lies_at_its_rounded_corner(export, corner, box):
    mask = {"label": "car", "shape_type": "mask", "mask": png_text(np.ones((2, 2)))}
    files = {"a.json": labelme(mask | {"points": [[corner] * 2, [corner + 1] * 2]})}
    assert export("labelme", files).ids().tolist() == filled((2, *box))


def test_x_anylabelings_check_decides_over_a_models_shapes(export):
    checks = {"a": True, "b": False, "c": "failed"}
    files = {f"{key}.json": labelme(*shapes("car", score=0.9)) | {"checked": state} for key, state in checks.items()}
    opened = export("labelme", files)
    assert {key: opened.ids(key)[0, 0] for key in opened.refs} == {"a": 2, "b": 255}
    assert [count for note, count in opened.listing.notes.items() if "Check Failed" in note] == [1]


def test_a_supervisely_multipolygon_is_one_object_with_an_island_in_its_hole(export):
    parts = [{"exterior": square(3, 3)}, {"exterior": square(0, 6), "interior": [square(2, 4)]}]
    opened = export("supervisely", {"ann/a.json": supervisely({"geometryType": "multipolygon", "parts": parts})})
    assert opened.ids().tolist() == filled((2, 0, 7), (255, 2, 5), (2, 3, 4))
    assert objects(opened) == [(2, 41)]


CONFIDENCE = {"tags": [{"name": "confidence", "value": 0.8}]}


@pytest.mark.parametrize(
    ("marks", "value"),
    [
        ({"nnCreated": True, "nnUpdated": True}, 255),
        ({"nnCreated": True, "nnUpdated": False, **CONFIDENCE}, 2),
        ({"nnCreated": False, "nnUpdated": True}, 2),
        (CONFIDENCE, 255),
        ({"tags": [{"name": "speed", "value": 0.8}]}, 2),
    ],
)
def test_superviselys_marks_of_a_model(export, marks, value):
    files = {"ann/a.json": supervisely({"shape": "polygon", "points": {"exterior": square(0, 3)}, **marks})}
    assert export("supervisely", files).ids()[1, 1] == value


def test_a_supervisely_geometry_without_a_mask_is_named(export):
    with pytest.raises(DataError, match=r"a\.json: .*'multichannelBitmap' of 'car'.*Convert its class"):
        export("supervisely", {"ann/a.json": supervisely({"geometryType": "multichannelBitmap"})}).frame()


def test_objects_without_a_pixel_are_counted_by_class_and_reason(export, cli, tmp_path):
    drawn = [
        {"label": "car", "points": square(1, 2)},
        {"label": "__ignore__", "points": square(1, 2)},
        {"label": "car", "points": square(3, 4), "group_id": 1},
        {"label": "road", "points": square(0, 6)},
        {"label": "car", "points": square(7, 7), "group_id": 1},
        {"label": "person", "points": [[12, 2], [12, 2]], "shape_type": "mask", "mask": png_text([[1]])},
    ]
    opened = export("labelme", {"a.json": labelme(*drawn)})
    covered = "objects of 'car' left out, since other shapes cover them wholly"
    outside = "objects of 'person' not painted, since they enclose no pixel of the frame"
    assert opened.frame().notes == {covered: 1, outside: 1}
    for command in ("convert", "--dst", "cityscapes", "--out", tmp_path / "out"), ("check",):
        assert f"{covered}: 1" in cli(*command, "--src", opened.policy, "--root", export.root).out
    assert export("labelme", {}, overlap="smaller-on-top").ids()[3, 3] == 2
