import json

import pytest

from labelmerge.datasets.parts import open_part
from labelmerge.errors import DataError
from labelmerge.policy import IdSpace, Projection, load_policy

VAL = ["br0005_100000", "in0006_100000"]


def keys(root, split):
    return [ref.key for ref in open_part("wilddash", root, split=split).refs]


@pytest.mark.parametrize(
    "text", ["\ufeff{}\r\n\r\n{}\r\n", "images/{}.jpg\nimages/{}.jpg", "Validation\n {} \n{}\n", "{}\r{}\r"]
)
def test_split_lists_as_people_save_them(copy_of, text):
    root = copy_of("wilddash")
    (root / "random_split/validation.txt").write_bytes(text.format(VAL[0].upper(), VAL[1]).encode())
    assert keys(root, "val") == VAL


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"de0001_100000", "also a train frame"),
        ("\n".join(VAL).encode("utf-16"), "is not UTF-8"),
    ],
)
def test_lists_that_leak_or_cannot_be_read_are_refused(copy_of, data, message):
    root = copy_of("wilddash")
    (root / "random_split/validation.txt").write_bytes(data)
    with pytest.raises(DataError, match=message):
        keys(root, None)


def test_a_frame_in_no_list_is_left_out_and_counted(copy_of):
    root = copy_of("wilddash")
    (root / "random_split/validation.txt").write_text(VAL[0])
    part = open_part("wilddash", root)
    assert VAL[1] not in [ref.key for ref in part.refs]
    assert list(part.info.notes.values()) == [1]


def test_a_few_names_may_be_spelled_otherwise_but_ids_may_not_move(copy_of, editing):
    root = copy_of("wilddash")
    with editing(root / "panoptic.json") as index:
        index["categories"][34]["name"] = "pickup-truck"
    assert keys(root, "val") == VAL
    with editing(root / "panoptic.json") as index:
        index["categories"][0]["name"] = "road"
    with pytest.raises(DataError, match="'road' as category 0"):
        keys(root, "val")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: rows.pop(), "the JSON does not list"),
        (lambda rows: rows.append(rows[0]), "twice"),
        (lambda rows: rows[0].update(category_id=99), "category 99"),
        (lambda rows: rows[0].pop("id"), "missing required field `id`"),
    ],
)
def test_segments_that_disagree_with_the_png_are_refused(copy_of, editing, damage, message):
    root = copy_of("wilddash")
    with editing(root / "panoptic.json") as index:
        damage(index["annotations"][0]["segments_info"])
    part = open_part("wilddash", root)
    with pytest.raises(DataError, match=f"de0001_100000.png.*{message}"):
        part.pipeline.frame(part.refs[0])


def test_a_missing_mask_is_an_error(copy_of):
    root = copy_of("wilddash")
    (root / "panoptic/de0001_100000.png").unlink()
    part = open_part("wilddash", root)
    with pytest.raises(DataError, match=r"de0001_100000\.png: cannot be read"):
        part.pipeline.frame(part.refs[0])


def test_the_betas_catch_alls_teach_nothing_and_its_new_classes_stay():
    beta, final = (Projection(name, IdSpace("wd2")) for name in ("wilddash-beta", "wd2"))
    assert [beta.route(label).value for label in (4, 5, 6, 34, 35, 36, 37, 38)] == [255, 255, 255, 33, 34, 35, 36, 37]
    assert final.route(4).value == 3
    assert beta.route(26).classes == {"car"}


def test_the_beta_has_the_published_labels(real_data):
    labels = json.loads((real_data / "taxonomies/wilddash-config.json").read_text())["labels"]
    ours = [(label.name, list(label.color), label.thing) for label in load_policy("wilddash-beta")]
    assert ours == [(label["name"], label["color"], label["instances"]) for label in labels]
