"""Labels: road 1, car 2, person 3; nothing painted 255. An ISAT polygon includes the pixels of its corners."""

import pytest
import yaml

from labelmerge.errors import DataError
from tests.sources.tools.test_exports import PHOTO, filled, isat, isat_polygon


def test_layers_come_before_the_order_of_the_file(export):
    polygons = isat_polygon("car", 2, 3, layer=2.5), isat_polygon("person", 5, 5, layer=2), isat_polygon("road", 1, 6)
    assert export("isat", {"a.json": isat(*polygons)}).ids().tolist() == filled((1, 1, 7), (2, 2, 4))


def test_a_hole_is_not_the_object_and_no_object_of_its_own(export):
    polygons = isat_polygon("car", 0.1, 5.9, group=1, layer=1), isat_polygon("__background__", 2, 3, group=0, layer=2)
    opened = export("isat", {"a.json": isat(*polygons)})
    assert opened.ids().tolist() == filled((2, 0, 6), (255, 2, 4))
    assert [segment.instance for segment in opened.frame().segments] == [False, True, False]


@pytest.mark.parametrize(
    ("groups", "areas"), [((1, 1), [5]), (("3", 3), [5]), ((1, 2), [4, 1]), ((0, 0), [4, 1]), (("", None), [4, 1])]
)
def test_a_group_above_0_is_one_object(export, groups, areas):
    polygons = isat_polygon("car", 0, 1, group=groups[0]), isat_polygon("car", 4, 4, group=groups[1])
    assert export("isat", {"a.json": isat(*polygons)}).frame().areas[1:] == areas


def test_a_crowd_stays_apart_from_its_group(export):
    polygons = isat_polygon("car", 0, 1, group=1, iscrowd=0), isat_polygon("car", 4, 5, group=1, iscrowd=True)
    assert [x.instance for x in export("isat", {"a.json": isat(*polygons)}).frame().segments[1:]] == [True, False]


def test_a_renamed_file_has_the_photograph_of_its_new_name(export):
    files = {"a.json": isat(name="b.jpg"), "b.json": isat(name="b.png"), "a.jpg": PHOTO, "b.jpg": PHOTO, "b.png": PHOTO}
    assert [ref.image.name for ref in export("isat", files).refs.values()] == ["a.jpg", "b.png"]


def test_a_turned_box_is_no_outline_and_other_types_are_named(export):
    files = {"a.json": isat(isat_polygon("car", 1, 3, shape_type="obb"))}
    assert export("isat", files).ids().tolist() == filled()
    assert export("isat", files, paint="boxes").ids().tolist() == filled((2, 1, 4))
    with pytest.raises(DataError, match=r"a\.json: .*'skeleton'.*shape_type"):
        export("isat", {"a.json": isat(isat_polygon("car", 1, 3, shape_type="skeleton"))}).frame()


def test_a_layer_must_be_a_number(export):
    with pytest.raises(DataError, match=r"a\.json: .*`layer` that is no number"):
        export("isat", {"a.json": isat(isat_polygon("car", 0, 1, layer="nan"))}).frame()


def test_a_draft_has_the_classes_of_isats_config(export, cli, tmp_path):
    config = "label:\n- {name: __background__, color: '#000000'}\n- {name: bus, color: '#0000ff'}\nsoftware: {}"
    export("isat", {"labels/a.json": isat(isat_polygon("car", 1, 4)), "labels/isat.yaml": config, "a.jpg": PHOTO})
    cli("policy", "new", export.root, "--out", tmp_path / "draft.yaml")
    draft = yaml.safe_load((tmp_path / "draft.yaml").read_text())
    assert draft["layout"] == "isat"
    assert [(label["name"], label.get("color")) for label in draft["labels"]] == [
        ("__background__", [0, 0, 0]),
        ("bus", [0, 0, 255]),
        ("car", None),
    ]
