"""Small exports whose masks can be worked out by hand. Labels: road 1, car 2, person 3; nothing painted 255."""

import base64
import io
import json
import os
import random
import shutil
import zlib

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

import labelmerge
from labelmerge.errors import DataError
from labelmerge.files.tree import Tree
from labelmerge.jobs.write.mix import plan_mix
from labelmerge.policy import IdSpace, Projection

PHOTO = np.zeros((8, 10, 3))


def square(a, b):
    return [[a, a], [b, a], [b, b], [a, b]]


def filled(*squares):
    expected = np.full((8, 10), 255)
    for value, a, b in squares:
        expected[a:b, a:b] = value
    return expected.tolist()


def coco(*annotations, name="a.jpg", categories=((1, "road"), (2, "car"))):
    return {
        "images": [{"id": 7, "file_name": name, "width": 10, "height": 8}],
        "categories": [{"id": number, "name": name} for number, name in categories],
        "annotations": [{"id": n, "image_id": 7, "category_id": 2} | one for n, one in enumerate(annotations)],
    }


def polygon(a, b, **more):
    return {"segmentation": [np.ravel(square(a, b)).tolist()], **more}


def rle(a, b, **more):
    encoded = coco_mask.encode(np.asfortranarray(np.array(filled((1, a, b))) == 1, np.uint8))
    return {"segmentation": {"size": [8, 10], "counts": encoded["counts"].decode()}, **more}


def cvat(*shapes, image='name="a.jpg"'):
    return f'<annotations><image {image} width="10" height="8">{"".join(shapes)}</image></annotations>'


def cvat_polygon(label, a, b, more=""):
    return f'<polygon label="{label}" points="{";".join(f"{x},{y}" for x, y in square(a, b))}" {more}/>'


def cvat_video(*body, stop=3, step=""):
    frames = f"<size>4</size><stop_frame>{stop}</stop_frame><frame_filter>{step}</frame_filter>"
    size = "<original_size><width>10</width><height>8</height></original_size>"
    return f"<annotations><meta><job><mode>interpolation</mode>{frames}</job>{size}</meta>{''.join(body)}</annotations>"


def cvat_track(number, label, *squares):
    """Returns a track of squares, each given by its frame, its corners and any further attributes."""
    shapes = (cvat_polygon("", a, b, " ".join([f'frame="{frame}"', *more])) for frame, a, b, *more in squares)
    return f'<track id="{number}" label="{label}">{"".join(shapes)}</track>'.replace(' label=""', "")


def via(*regions, name="a.jpg", size=-1):
    return {f"{name}{size}": {"filename": name, "size": size, "regions": list(regions), "file_attributes": {}}}


def via_polygon(a, b, /, **attributes):
    shape = {"name": "polygon", "all_points_x": [a, b, b, a], "all_points_y": [a, a, b, b]}
    return {"shape_attributes": shape, "region_attributes": attributes}


def labelme(*shapes, image="a.jpg"):
    return {"shapes": list(shapes), "imagePath": image, "imageWidth": 10, "imageHeight": 8}


def isat(*polygons, name="a.jpg"):
    return {"info": {"description": "ISAT", "name": name, "width": 10, "height": 8}, "objects": list(polygons)}


def isat_polygon(category, a, b, **more):
    return {"category": category, "segmentation": square(a, b), **more}


def scalabel(*labels, **more):
    return [{"name": "a.jpg", "size": {"width": 10, "height": 8}, "labels": list(labels), **more}]


def poly2d(vertices, types="LLLL", closed=True):
    return {"vertices": vertices, "types": types, "closed": closed}


def studio_result(label, a, b):
    value = {"points": (np.array(square(a, b)) * (10, 12.5)).tolist(), "polygonlabels": [label]}
    return {"type": "polygonlabels", "value": value, "original_width": 10, "original_height": 8}


def task(*annotations, image="/data/upload/3/0a1b2c3d-a.jpg", **more):
    return {"id": 1, "data": {"image": image}, "annotations": list(annotations), **more}


def supervisely(*objects):
    return {"size": {"width": 10, "height": 8}, "objects": [{"classTitle": "car"} | one for one in objects]}


def png_text(pixels, pack=bytes):
    Image.fromarray(np.array(pixels, np.uint8)).save(stream := io.BytesIO(), "PNG")
    return base64.b64encode(pack(stream.getvalue())).decode()


def test_the_smaller_shape_lies_on_top_unless_file_order_is_asked_for(export):
    files = {"a.json": coco(rle(2, 4), polygon(1, 7, category_id=1))}
    assert export("coco-instances", files).ids().tolist() == filled((1, 1, 7), (2, 2, 4))
    assert export("coco-instances", files, overlap="file-order").ids().tolist() == filled((1, 1, 7))


def test_an_annotation_of_several_polygons_is_one_object(export):
    parts = {"segmentation": [polygon(0, 2)["segmentation"][0], polygon(4, 7)["segmentation"][0]]}
    assert export("coco-instances", {"a.json": coco(parts)}).frame().areas == [67, 13]


def test_iscrowd_is_a_crowd_unless_cvat_wrote_it(export):
    files = {"a.json": coco(rle(0, 2, iscrowd=1), rle(4, 6, iscrowd=1, attributes={"occluded": False}))}
    for options, expected in ({}, [False, True]), ({"iscrowd": "object"}, [True, True]):
        assert [s.instance for s in export("coco-instances", files, **options).frame().segments[1:]] == expected


def test_boxes_are_kept_and_painted_only_on_request(export):
    files = {"a.json": coco({"segmentation": [], "bbox": [1, 1, 3, 3]})}
    opened = export("coco-instances", files)
    assert opened.ids().tolist() == filled()
    assert opened.boxes() == [("car", (1, 1, 4, 4), True)]
    assert export("coco-instances", files, paint="boxes").ids().tolist() == filled((2, 1, 4))


def test_files_may_number_their_classes_differently(export):
    files = {
        "annotations/instances_train2017.json": coco(polygon(1, 3)),
        "annotations/instances_val2017.json": coco(polygon(1, 3), categories=[(2, "Person")]),
        "annotations/person_keypoints_val2017.json": coco(polygon(0, 8)),
        "train2017/a.jpg": PHOTO,
        "val2017/a.jpg": PHOTO,
    }
    opened = export("coco-instances", files)
    assert [opened.ids(key)[1, 1] for key in ("train_a", "val_a")] == [2, 3]
    assert [ref.image.path.split("/")[-2] for ref in opened.refs.values()] == ["train2017", "val2017"]


def test_a_frame_never_gets_the_photograph_of_its_namesake(export):
    files = {"annotations.xml": cvat(image='name="one/0.jpg"'), "b.xml": cvat(image='name="two/0.jpg"')}
    refs = export("cvat", files | {"images/two/0.jpg": PHOTO}).refs
    assert [(key, ref.group, bool(ref.image)) for key, ref in refs.items()] == [
        ("one_0", "one", False),
        ("two_0", "two", True),
    ]


def test_two_photographs_for_one_frame_need_a_choice(export):
    files = {"annotations.xml": cvat(), "raw/a.jpg": PHOTO, "blurred/a.jpg": PHOTO + 99}
    with pytest.raises(DataError, match=r'could be any of the photographs.*images: "blurred/\*.jpg"'):
        export("cvat", files)
    assert export("cvat", files, images="raw/*").refs["a"].image.path.endswith("raw/a.jpg")


def test_a_subset_of_unknown_name_never_becomes_train_unasked(export):
    files = {"annotations.xml": cvat(image='name="a" subset="Train"'), "b.xml": cvat(image='name="b" subset="night"')}
    with pytest.raises(DataError, match="'night' is no split"):
        export("cvat", files)
    assert export("cvat", files, splits={"night": "val"}).refs["b"].split == "val"


def test_cvat_paints_by_z_order_and_then_by_file_order(export):
    shapes = cvat_polygon("person", 2, 4, 'z_order="1"'), cvat_polygon("car", 5, 6), cvat_polygon("road", 1, 7)
    below = cvat_polygon("car", 0, 8, 'z_order="-1"')
    assert export("cvat", {"a.xml": cvat(*shapes, below)}).ids().tolist() == filled((2, 0, 8), (1, 1, 7), (3, 2, 4))


def test_a_cvat_group_is_one_object_for_each_class(export):
    ring = '<mask label="car" rle="0, 4, 1, 4" left="0" top="0" width="3" height="3" group_id="4"/>'
    shapes = ring, cvat_polygon("car", 4, 6, 'group_id="4"'), cvat_polygon("person", 6, 7, 'group_id="4"')
    assert export("cvat", {"a.xml": cvat(*shapes, cvat_polygon("car", 7, 8))}).frame().areas[1:] == [12, 1, 1]


def test_a_cvat_ellipse_turns(export):
    ellipse = '<ellipse label="car" cx="4" cy="4" rx="3" ry="1" rotation="90"/>'
    rows, columns = np.nonzero(export("cvat", {"a.xml": cvat(ellipse)}).ids() == 2)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (1, 7, 3, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY a "x"><!ENTITY b "&a;&a;&a;">]><annotations>&b;</annotations>', "DOCTYPE"),
        ("<annotations><image>", "not valid XML"),
        ("<annotations>" + "<a>" * 100, "nested deeper"),
        ('<annotations><track id="0"><box/></track></annotations>', "a <box> of a track has no `frame`"),
        (cvat('<mask label="car" rle="0, 99999999999" left="0" top="0" width="2" height="2"/>'), "oversized"),
        (cvat('<mask label="car" rle="0, 1" left="0" top="0" width="99999" height="99999"/>'), "its image is 10x8"),
        (cvat(cvat_polygon("car", 0, 10**9)), "past the limit"),
        (cvat(cvat_polygon("cart", 0, 3)), "has no label 'cart'"),
        (cvat().replace('"8"', '"900000000"'), "past the limit"),
    ],
)
def test_bad_cvat_files_are_refused(export, text, message):
    with pytest.raises(DataError, match=f"annotations.xml.*{message}"):
        export("cvat", {"annotations.xml": text}).frame()


def test_labelme_groups_masks_and_prompts(export):
    shapes = [
        {"label": "car", "points": square(0, 1), "group_id": 0},
        {"label": "car", "points": [[3.7, 4.3], [4.7, 5.3]], "shape_type": "mask", "mask": png_text([[1, 1], [1, 1]])},
        {"label": "car", "points": square(2, 3), "group_id": 0},
        {"label": "AUTOLABEL_OBJECT", "points": square(0, 7)},
        {"label": "__ignore__", "points": [[3, 3], [3, 3]], "shape_type": "rectangle"},
    ]
    opened = export("labelme", {"labels/a.json": labelme(*shapes, image="..\\photos\\b.jpg"), "photos/b.jpg": PHOTO})
    assert opened.ids().tolist() == filled((2, 0, 2), (2, 2, 4), (255, 3, 4), (2, 4, 6))
    assert opened.frame().areas[1:] == [7, 4, 1]
    assert opened.refs["a"].image.name == "b.jpg"


def test_label_studio_reads_only_what_a_person_submitted(export):
    everything = {"result": [studio_result("person", 0, 8)]}
    done = task(everything | {"was_cancelled": True}, {"result": [studio_result("car", 1, 4)]}, drafts=[everything])
    untouched = task(image="s3://bucket/b%20c.jpg", predictions=[everything])
    opened = export("label-studio", {"export.json": [done, untouched], "a.jpg": PHOTO, "b c.jpg": PHOTO})
    assert [(ref.key, ref.image.name) for ref in opened.refs.values()] == [("0a1b2c3d-a", "a.jpg")]
    assert [ref.key for ref in opened.listing.unlabelled] == ["b c"]
    assert opened.ids().tolist() == filled((2, 1, 4))


def test_label_studio_needs_a_choice_between_two_annotators(export):
    first, second = ({"result": [studio_result(x, 1, 4)], "created_at": at} for x, at in (("car", "1"), ("road", "2")))
    with pytest.raises(DataError, match=r"has 2 annotations.*take: latest"):
        export("label-studio", {"a.json": [task(first, second)]})
    assert [export("label-studio", {}, take=take).ids()[1, 1] for take in ("first", "latest")] == [2, 1]
    assert export("label-studio", {"a.json": [task(first | {"ground_truth": True}, second)]}).ids()[1, 1] == 2


def test_a_label_studio_region_may_be_two_results_without_a_size(export):
    shape = {"id": "r", "type": "polygon", "value": {"points": studio_result("car", 1, 4)["value"]["points"]}}
    labels = {"id": "r", "type": "labels", "value": {"labels": ["car"]}}
    files = {"a.json": [task({"result": [shape, labels]}, image="/data/local-files/?d=set/a.jpg")], "a.jpg": PHOTO}
    assert export("label-studio", files).ids().tolist() == filled((2, 1, 4))


def studio_shape(export, kind, **value):
    result = {"type": f"{kind}labels", "value": {f"{kind}labels": ["car"], **value}}
    tasks = [task({"result": [result | {"original_width": 200, "original_height": 100}]})]
    return export("label-studio", {"a.json": tasks}, paint="lines").ids() == 2


def extent(mask):
    rows, columns = np.nonzero(mask)
    return columns.min(), rows.min(), columns.max(), rows.max()


def test_a_label_studio_ellipse_has_percentages_of_each_side(export):
    ellipse = {"x": 25, "y": 50, "radiusX": 20, "radiusY": 10}
    assert extent(studio_shape(export, "ellipse", **ellipse)) == (10, 40, 90, 60)
    assert extent(studio_shape(export, "ellipse", **ellipse, rotation=90)) == (40, 10, 60, 90)


def test_a_label_studio_bitmask_is_black_on_transparent(export):
    canvas = np.zeros((100, 200, 4))
    canvas[5:9, 20:30, 3] = 255
    mask = studio_shape(export, "bitmask", imageDataURL=f"data:image/png;base64,{png_text(canvas)}")
    assert np.array_equal(mask, canvas[..., 3] > 0)


def vertex(name, before, x, y, **more):
    return {"id": name, "prevPointId": before, "x": x, "y": y, **more}


def test_a_label_studio_vector_follows_its_links_and_curves(export):
    a, b, c, d = vertex("a", None, 10, 50), vertex("b", "a", 40, 50), vertex("c", "b", 40, 90), vertex("d", "c", 10, 90)
    assert studio_shape(export, "vector", vertices=[a, c, b, d], closed=True).sum() == 60 * 40
    a |= {"isBezier": True, "controlPoint1": {"x": 10, "y": 50}, "controlPoint2": {"x": 10, "y": 10}}
    b |= {"isBezier": True, "controlPoint1": {"x": 40, "y": 10}, "controlPoint2": {"x": 40, "y": 50}}
    arch = 3 / 5 * 60 * 40  # the area under a cubic curve whose control points are a rectangle's corners
    assert studio_shape(export, "vector", vertices=[a, b, c, d], closed=True).sum() == pytest.approx(2400 + arch, 0.01)


def test_an_open_label_studio_vector_may_branch(export):
    fork = [vertex("a", None, 10, 10), vertex("b", "a", 90, 10), vertex("c", "a", 10, 90)]
    mask = studio_shape(export, "vector", vertices=fork)
    assert (mask[10, 100], mask[50, 20], mask[50, 100]) == (True, True, False)


@pytest.mark.parametrize(
    ("data", "first", "second"),
    [
        ({"pages": ["a.jpg", "b.jpg"]}, {"item_index": 0}, {"item_index": 1}),
        ({"pages": ["a.jpg", "b.jpg"]}, {"to_name": "page_0"}, {"to_name": "page_1"}),
        ({"right": "b.jpg", "left": "a.jpg"}, {"to_name": "left"}, {"to_name": "right"}),
    ],
)
def test_each_image_of_a_label_studio_task_gets_its_own_shapes(export, data, first, second):
    results = [studio_result("car", 1, 4) | second, studio_result("road", 2, 6) | first]
    opened = export("label-studio", {"a.json": [task({"result": results}, data=data)], "a.jpg": PHOTO, "b.jpg": PHOTO})
    found = {ref.image.name: opened.ids(key).tolist() for key, ref in opened.refs.items()}
    assert found == {"a.jpg": filled((1, 2, 6)), "b.jpg": filled((2, 1, 4))}


def test_label_studio_shapes_on_only_the_second_image_are_not_given_to_the_first(export):
    def opened(tag, **data):
        return export("label-studio", {"a.json": [task({"result": [car | {"to_name": tag}]}, data=data)]})

    car = studio_result("car", 1, 4)
    assert list(opened("after", image="a.jpg", after="b.jpg").refs) == ["b"]
    assert list(opened("img", preview="b.jpg", image="a.jpg").refs) == ["a"]
    for data in {"before": "a.jpg", "after": "b.jpg"}, {"pages": ["a.jpg", "b.jpg"]}:
        with pytest.raises(DataError, match=r"the task 1 has several images.*labelled image 'img1'"):
            opened("img1", **data)


def test_label_studio_tasks_may_lie_under_a_key(export):
    page = {"total": 1, "tasks": [task({"result": [studio_result("car", 1, 4)]})]}
    other = {"version": "2.0.0", "tasks": [{"label": "build", "data": {}}]}
    assert export("label-studio", {"page.json": page, "tasks.json": other}).ids().tolist() == filled((2, 1, 4))


def test_label_studio_tasks_with_only_predictions_are_named_as_such(export):
    with pytest.raises(DataError, match="have a model's predictions, and no annotation"):
        export("label-studio", {"a.json": [task(predictions=[{"result": [studio_result("car", 1, 4)]}])]})


@pytest.mark.parametrize("name", ["b.json", "b.jpg.json", "a2.json", "val.json"])
def test_an_empty_file_is_a_fault_only_if_it_is_named_like_labels(export, name):
    assert len(export("labelme", {"a1.json": labelme(), "b.jpg": PHOTO, "metrics.json": "\n"}).refs) == 1
    with pytest.raises(DataError, match=f"{name}: is empty"):
        export("labelme", {name: ""})


@pytest.mark.parametrize(
    ("layout", "name", "content"),
    [
        ("coco-instances", "a.json", coco(polygon(0, 8, category_id=1, score=1), polygon(2, 4, score=0.8))),
        (
            "cvat",
            "a.xml",
            cvat(cvat_polygon("road", 0, 8, 'source="semi-auto"'), cvat_polygon("car", 2, 4, 'source="auto"')),
        ),
        (
            "labelme",
            "a.json",
            labelme({"label": "road", "points": square(0, 7)}, {"label": "car", "points": square(2, 3), "score": 0.8}),
        ),
    ],
)
def test_what_a_model_drew_is_unknown_until_the_policy_accepts_it(export, layout, name, content):
    opened = export(layout, {name: content})
    assert opened.ids().tolist() == filled((1, 0, 8), (255, 2, 4))
    assert [("predicted: labels" in note, count) for note, count in opened.frame().notes.items()] == [(True, 1)]
    assert export(layout, {}, predicted="labels").ids().tolist() == filled((1, 0, 8), (2, 2, 4))


@pytest.mark.parametrize(("exhaustive", "listed"), [(False, ["person", "car"]), (["car"], ["person"]), (True, [])])
def test_objects_that_may_be_unpainted_are_a_conflict_for_a_detector(export, tmp_path, exhaustive, listed):
    index = coco(polygon(0, 2), polygon(4, 6, category_id=3), categories=((2, "car"), (3, "person")))
    opened = export("coco-instances", {"a.json": index, "a.jpg": PHOTO}, keys={"exhaustive": exhaustive})
    labelmerge.convert(opened.policy, "cityscapes", export.root, tmp_path / "out", workers=1)
    for source in "{src: own.yaml, root: export}", "{src: cityscapes, root: out}":
        (recipe := tmp_path / "mix.yaml").write_text(f"dst: cityscapes\nsources: [{source}]")
        for form, expected in ("boxes", listed), ("panoptic", []):
            conflicts = [x for x in plan_mix(recipe, formats=form).conflicts if x.kind == "unpainted"]
            assert [conflict.name for conflict in conflicts] == expected
            if expected:
                [line] = plan_mix(recipe, formats=form).advice.policy_lines
                assert line.startswith(("exhaustive: [car, person]", "exhaustive: [person, car]"))
            if expected == ["person"]:
                assert conflicts[0].remedies[0].startswith("exhaustive: [car, person]  # in the policy own")


def test_supervisely_holes_and_bitmaps(export):
    holed = {"geometryType": "polygon", "points": {"exterior": square(0, 5), "interior": [square(2, 3)]}}
    dot = {"geometryType": "bitmap", "bitmap": {"data": png_text([[9]], zlib.compress), "origin": [7, 7]}}
    opened = export("supervisely", {"val/ann/a.jpg.json": supervisely(holed, dot), "val/img/a.jpg": PHOTO})
    assert opened.ids().tolist() == filled((2, 0, 6), (255, 2, 4), (2, 7, 8))
    assert (opened.refs["a"].split, opened.refs["a"].image.name) == ("val", "a.jpg")


def test_supervisely_tags_name_the_split(export):
    files = {"meta.json": {"classes": [], "tags": [{"name": "val"}, {"name": "night"}]}}
    files["d/ann/a.json"] = supervisely() | {"tags": [{"name": "night"}]}
    files["d/ann/b.json"] = supervisely() | {"tags": [{"name": "val", "value": None}]}
    assert [ref.split for ref in export("supervisely", files).refs.values()] == ["train", "val"]
    with pytest.raises(DataError, match=r"a\.json: is tagged both train and val"):
        export("supervisely", {"d/ann/a.json": supervisely() | {"tags": ["val", "train"]}})


def test_a_labelme_file_may_lack_a_label_and_its_photograph_s_name(export):
    files = {"a.json": labelme({"label": "", "points": square(1, 3)}, image=None), "a.jpg": PHOTO}
    opened = export("labelme", files)
    assert (opened.ids().tolist(), opened.refs["a"].image.name) == (filled(), "a.jpg")


def test_a_yolo_class_may_start_with_a_number(export):
    files = {"classes.txt": "30 km/h\r\ncar\r\n", "labels/a.txt": "0 0 0 1 0 1 1 0 1", "images/a.jpg": PHOTO}
    assert (export("yolo", files, ["car", {"name": "30 km/h", "means": "trafficsign"}]).ids() == 2).all()
    with pytest.raises(DataError, match="empty line"):
        export("yolo", {"classes.txt": "road\n\ncar"})


def test_yolo_takes_its_splits_from_the_yaml_file(export):
    files = {"data.yaml": "train: /home/x/set/images/day\nval: [night.txt]\nnames: {0: car, 1: road}\n"}
    files["night.txt"] = "./images/dark/b.jpg\n"
    for name in "day/a", "dark/b":
        files |= {f"images/{name}.jpg": PHOTO, f"labels/{name}.txt": "0 .1 .125 .3 .125 .3 .375 .1 .375\r\n1 .5 .5 1 1"}
    opened = export("yolo", files)
    assert [(ref.key, ref.split) for ref in opened.refs.values()] == [("a", "train"), ("b", "val")]
    assert opened.ids().tolist() == filled((2, 1, 4))


@pytest.mark.parametrize(
    ("line", "message"),
    [("5 0 0 1 0 1 1", "class 5"), ("0 0 0 1 0 1 1 0.9", "Predictions"), ("0 0 0 9 0 9 7", "between 0 and 1")],
)
def test_bad_yolo_lines_are_refused(export, line, message):
    with pytest.raises(DataError, match=f"a.txt, line 2: .*{message}"):
        export("yolo", {"classes.txt": "car", "labels/a.txt": f"\n{line}", "images/a.jpg": PHOTO}).frame()


def test_each_mask_is_read_by_the_class_list_beside_it(export):
    files = {}
    for frame, names in ("a", "car\nroad"), ("b", "road\nperson"):
        files[f"{frame}_json/label_names.txt"] = f"_background_\n{names}"
        files |= {f"{frame}_json/label.png": np.array([[0, 1, 2, 255]]), f"{frame}_json/img.png": PHOTO}
    opened = export("voc", files)
    assert [opened.ids(key).tolist() for key in "ab"] == [[[255, 2, 1, 255]], [[255, 1, 3, 255]]]
    assert opened.refs["b"].image.path.endswith("b_json/img.png")


def test_voc_colours_objects_and_lists(export):
    black, red, blue = (0, 0, 0), (128, 0, 0), (0, 0, 9)
    files = {
        "labelmap.txt": "background:0,0,0::\ncar:0,0,9::",
        "SegmentationClass/a.png": np.array([[black, blue, blue, blue]]),
        "SegmentationObject/a.png": np.array([[black, red, blue, black]]),
        "ImageSets/Segmentation/val.txt": "a\r\n",
        "JPEGImages/a.jpg": PHOTO,
    }
    opened = export("voc", files)
    assert sorted((s.label, s.instance) for s in opened.frame().segments) == [(2, 0), (2, 1), (2, 1), (255, 0)]
    assert (opened.refs["a"].split, opened.refs["a"].image.name) == ("val", "a.jpg")
    with pytest.raises(DataError, match="is that of car and road alike"):
        export("voc", {"labelmap.txt": files["labelmap.txt"] + "\nroad:0,0,9::"}).frame()


def unpainted_route(opened):
    target = IdSpace("cityscapes")
    route = Projection(opened.policy, target).route(opened.frame().segments[0].label)
    return route.category, *({target.categories[n].name for n in ids} for ids in (route.candidates, route.possible))


def test_unpainted_pixels_teach_nothing_and_may_be_anything(export):
    category, candidates, possible = unpainted_route(export("coco-instances", {"a.json": coco(polygon(1, 3))}))
    assert (category, candidates, len(possible)) == (None, set(), 19)


@pytest.mark.parametrize(("exhaustive", "ruled_out"), [(True, {"road", "person", "rider"}), (["road"], {"road"})])
def test_exhaustive_classes_are_ruled_out_where_nothing_is_painted(export, exhaustive, ruled_out):
    files, labels = {"a.json": coco(polygon(1, 3, category_id=1))}, ["road", "person"]
    category, candidates, _ = unpainted_route(export("coco-instances", files, labels, {"exhaustive": exhaustive}))
    assert category is None
    assert {x.name for x in IdSpace("cityscapes").categories.values()} - candidates == ruled_out


def test_a_frame_with_an_unpainted_point_is_not_exhaustive(export):
    opened = export("coco-instances", {"a.json": coco({"keypoints": [1, 1, 2]})}, keys={"exhaustive": True})
    assert unpainted_route(opened)[1] == set()
    assert "car" in unpainted_route(export("coco-instances", {}, keys={"exhaustive": ["person"]}))[1]


@pytest.mark.parametrize("damaged", [b"", json.dumps(coco()).encode("utf-16"), json.dumps(coco()).encode()[:-9]])
def test_a_damaged_file_beside_a_good_one_is_not_passed_over(export, damaged):
    with pytest.raises(DataError, match=r"instances_val\.json: .*UTF-8 JSON"):
        export("coco-instances", {"instances_train.json": coco(), "instances_val.json": damaged})


def test_each_task_may_be_a_zip_of_its_own(export, tmp_path):
    for name in "one", "two":
        export("cvat", {"annotations.xml": cvat(), "images/a.jpg": PHOTO})
        shutil.make_archive(tmp_path / "tasks" / name, "zip", export.root)
    refs = export("cvat", {}, root=tmp_path / "tasks").refs
    archives = [(key, ref.image.path.split("/")[-3]) for key, ref in refs.items()]
    assert archives == [
        ("one_a", "one.zip"),
        ("two_a", "two.zip"),
    ]


@pytest.mark.parametrize(("exhaustive", "iou"), [(False, 1), (True, 0.25)])
def test_a_car_predicted_on_unpainted_pixels_is_wrong_only_if_cars_are_exhaustive(export, tmp_path, exhaustive, iou):
    opened = export("coco-instances", {"val.json": coco(polygon(0, 2))}, keys={"exhaustive": exhaustive})
    (tmp_path / "pred").mkdir()
    Image.fromarray(np.uint8(filled((10, 0, 10), (13, 0, 4)))).save(tmp_path / "pred/a.png")
    scores = labelmerge.evaluate(
        export.root, tmp_path / "pred", "semantic", src=opened.policy, dst="cityscapes", pred_ids="train", workers=1
    ).scores
    assert {row.name: row.iou for row in scores.classes}["car"] == pytest.approx(iou)


def test_a_frame_is_converted_again_only_if_its_own_shapes_change(export, tmp_path):
    opened = export("coco-instances", {"a.json": coco(polygon(1, 3))})
    assert opened.listing.source.inputs(opened.refs["a"], True) == []  # or each frame would read the whole file
    for size in 3, 5:
        export("coco-instances", {"a.json": coco(polygon(1, size))})
        labelmerge.convert(opened.policy, "cityscapes", export.root, tmp_path / "out", workers=1)
        assert labelmerge.open_dataset(tmp_path / "out")[0].semantic.tolist() == filled((13, 1, size))


def test_an_unknown_option_is_named(export):
    with pytest.raises(DataError, match=r"`overlap` is 'last'. Give smaller-on-top or file-order"):
        export("cvat", {"a.xml": cvat()}, overlap="last")


def test_a_zipped_export_converts_and_an_edit_is_converted_again(export, tmp_path):
    for size in 3, 5:
        opened = export("cvat", {"annotations.xml": cvat(cvat_polygon("car", 1, size)), "images/a.jpg": PHOTO})
        archive = shutil.make_archive(tmp_path / "task", "zip", export.root)
        labelmerge.convert(opened.policy, "cityscapes", archive, tmp_path / "out", workers=1)
        assert labelmerge.open_dataset(tmp_path / "out")[0].semantic.tolist() == filled((13, 1, size))


CURVED = vertex("2", "1", 50, 9, isBezier=True, controlPoint1={"x": 3, "y": 4})
VECTOR = {"type": "vector", "value": {"vertices": [vertex("1", None, 1, 1), CURVED, vertex("3", "2", 9, 70)]}}
VIA_SHAPES = (
    {"name": "rect", "x": 1, "y": 2, "width": 3, "height": 4},
    {"name": "ellipse", "cx": 4, "cy": 4, "rx": 3, "ry": 1, "theta": 0.5},
    {"name": "circle", "cx": 4, "cy": 4, "r": 2},
    {"name": "polyline", "all_points_x": [1, 6, 6, 1], "all_points_y": [1, 1, 6, 2]},
)
SAMPLES = {
    "coco-instances": ("a.json", coco(polygon(1, 4), rle(2, 5, iscrowd=1), {"bbox": [1, 1, 2, 2]})),
    "cvat": (
        "annotations.xml",
        cvat(
            cvat_polygon("car", 1, 4, 'z_order="1" group_id="2"'),
            '<mask label="car" rle="1, 3" left="1" top="2" width="2" height="2"/>',
            '<ellipse label="car" cx="4" cy="4" rx="3" ry="1" rotation="9"/>',
            '<box label="car" xtl="1" ytl="1" xbr="3" ybr="3"/><points label="car" points="1,2"/>',
        ),
    ),
    "isat": ("a.json", isat(isat_polygon("car", 1, 4, group=1, layer=1.0), isat_polygon("road", 0, 7, iscrowd=1))),
    "scalabel": (
        "a.json",
        scalabel(
            {"id": "7", "category": "car", "score": 0.5, "poly2d": [poly2d(square(1, 6), "LCCL")]},
            {"category": "road", "poly2d": [poly2d(square(2, 7), "LCCL", closed=False)], "attributes": {"crowd": 1}},
            {"category": "car", "rle": rle(2, 5)["segmentation"], "manualShape": True},
            {"category": "car", "box2d": {"x1": 1, "y1": 1, "x2": 3, "y2": 4}},
            {"category": "person", "graph": {"nodes": [{"location": [2, 3]}]}},
        ),
    ),
    "labelme": (
        "a.json",
        labelme(
            *({"label": "car", "points": [[1, 1], [4, 4]], "shape_type": x} for x in ("circle", "line", "rectangle")),
            {"label": "car", "points": [[1, 1], [1, 1]], "shape_type": "mask", "mask": png_text([[1]])},
        ),
    ),
    "label-studio": ("a.json", [task({"result": [studio_result("car", 1, 4), VECTOR]})]),
    "supervisely": (
        "d/ann/a.json",
        supervisely(
            {"geometryType": "polygon", "points": {"exterior": square(0, 5), "interior": [square(2, 3)]}},
            {"bitmap": {"data": png_text([[9]], zlib.compress), "origin": [7, 7]}},
            {"geometryType": "multipolygon", "parts": [{"exterior": square(0, 5), "interior": [square(2, 3)]}]},
        ),
    ),
    "cvat video": ("a.xml", cvat_video(cvat_track(0, "car", (0, 1, 3), (2, 2, 4, 'outside="0"')), step="step=2")),
    "via": (
        "a.json",
        via(
            via_polygon(1, 4, name="car", difficult={"yes": False}),
            *({"shape_attributes": shape, "region_attributes": {"name": "car"}} for shape in VIA_SHAPES),
        ),
    ),
    "via table": (
        "a.csv",
        'filename,file_size,region_shape_attributes,region_attributes\na.jpg,9,"{""name"":""point"",""cx"":1,""cy"":2}",'
        '"{""name"":""car""}"\nb.jpg,9,"{}","{}"',
    ),
    "cityscapes-polygons": (
        "a.json",
        {"imgHeight": 8, "imgWidth": 10, "objects": [{"label": "car", "deleted": 0, "polygon": square(1, 4)}]},
    ),
    "yolo": ("labels/a.txt", "1 0.1 0.1 0.9 0.2 0.5 0.9\n2 0.5 0.5 0.2 0.2"),
}
ROUNDS = int(os.environ.get("LABELMERGE_FUZZ_ROUNDS", 60))
SPLINTERS = ["", "-", "0", "9" * 5, "9" * 30, "1e999", "nan", "null", "[]", "{}", '""', ",", ".5", "\u00b2", "],["]


@pytest.mark.parametrize("layout", SAMPLES)
def test_damaged_files_give_a_frame_or_our_error(export, layout):
    name, content = SAMPLES[layout]
    text, rng = content if isinstance(content, str) else json.dumps(content), random.Random(0)
    source = export(layout.split()[0], {name: text}, paint=["boxes", "lines", "points"], size=[10, 8]).listing.source
    places, refused = [at for at, letter in enumerate(text) if letter in '0123456789"[]'], 0
    for _ in range(ROUNDS):
        at = rng.choice(places)
        (export.root / name).write_text(text[:at] + rng.choice(SPLINTERS) + text[at + rng.randrange(3) :], "utf-8")
        try:
            listing = source.scan(Tree([export.root]))
            refused += not [source.read(ref, True) for ref in listing.refs]
        except DataError:
            refused += 1
    assert 0 < refused < ROUNDS
