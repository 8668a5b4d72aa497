"""Where frames have several sets of masks, a draft reads them all, or leaves the choice to the owner."""

import json
import os
import re

import numpy as np
import pytest
import yaml
from PIL import Image

import labelmerge
from labelmerge.errors import DataError
from labelmerge.jobs.draft import write_draft
from tests.jobs.strangers import COLOURS, SIZE, TRAIN_IDS, build, filled_in, photograph, save, scene

RIVALS = {
    "lines beside masks": ("masks/{n}.png", "images/{n}.jpg", "binary", "line_masks/{n}.png", "ids"),
    "two kinds of ids": ("masks/{n}.png", "images/{n}.jpg", "ids", "lane_masks/{n}.png", "ids"),
    "two annotators": ("masks/{n}_1stHO.png", "images/{n}.jpg", "one bit", "masks/{n}_2ndHO.png", "one bit"),
    "colours of other regions": ("ids/{n}.png", "images/{n}.jpg", "ids", "color/{n}.png", "colours"),
    "without photographs": ("masks/{n}_parts.png", None, "ids", "masks/{n}_zones.png", "ids"),
    "only one has a word": ("masks/{n}.png", None, "binary", "masks/{n}_lane.png", "binary"),
    "numbered files": ("masks/{n}_0.png", "images/{n}.jpg", "binary", "masks/{n}_1.png", "binary"),
    "numbered classes": ("class0/{n}.png", None, "binary", "class1/{n}.png", "binary"),
    "objects as a class": ("road_masks/{n}.png", "images/{n}.jpg", "binary", "object_masks/{n}.png", "binary"),
    "edges as a class": ("road/{n}.png", "images/{n}.jpg", "binary", "road_edge/{n}.png", "binary"),
    "a corrected copy": ("masks/{n}.png", "images/{n}.jpg", "binary", "masks_fixed/{n}.png", "binary"),
}


def stripe(column, values=(0, 255)):
    pixels = np.zeros(SIZE[::-1], int)
    pixels[:, column : column + 2] = 1
    return Image.fromarray(np.array(values, np.uint8)[pixels])


def drafted(tmp_path, **options):
    _, draft, trial = write_draft(tmp_path / "set", tmp_path / "own.yaml", **options)
    assert not trial.faults, draft.text
    return yaml.safe_load(draft.text), trial


@pytest.mark.parametrize("name", RIVALS)
def test_sets_that_differ_are_refused_until_one_is_chosen(cli, tmp_path, name):
    masks, photographs, style, others, other_style = RIVALS[name]
    root, path = tmp_path / "set", tmp_path / "own.yaml"
    build(root, masks, photographs, style, others={others: other_style})
    said = cli("policy", "new", root, "--out", path).out
    assert "Still to decide: the set of masks" in said
    text = path.read_text().replace("means: '?'", "means: road")
    path.write_text(text)
    with pytest.raises(DataError, match="`masks` is undecided"):
        labelmerge.open_dataset(path, root, "cityscapes")

    offered = re.search(r'write  masks: "(.*)"', text)[1]
    assert offered == masks.format(n="{key}")
    path.write_text(text.replace("masks: '?'", f"masks: '{offered}'"))
    assert len(labelmerge.open_dataset(path, root, "cityscapes")) == 4

    cli("policy", "new", root, "--out", tmp_path / "other.yaml", "--mask", re.search(r"--mask (\S+)", said)[1])
    assert yaml.safe_load((tmp_path / "other.yaml").read_text())["layout"]["masks"] == others.format(n="{key}")


def test_a_mask_is_named_from_anywhere_and_must_be_one(tmp_path):
    build(tmp_path / "set", "masks/{n}.png", "images/{n}.jpg", others={"lanes/{n}.png": "ids"})
    assert drafted(tmp_path, mask=str(tmp_path / "set/lanes/2.png"))[0]["layout"]["masks"] == "lanes/{key}.png"
    with pytest.raises(DataError, match=r"has no mask 'images/2\.jpg'"):
        drafted(tmp_path, mask="images/2.jpg")


def test_lines_beside_plain_masks_are_a_further_class(tmp_path):
    build(tmp_path / "set", "masks/{n}.png", "images/{n}.jpg", "binary")
    for number in range(4):
        save(tmp_path / "set", f"line_masks/{number}.png", stripe(9 * number, (0, 1)))
    policy, trial = drafted(tmp_path)
    assert policy["layout"]["class_masks"] == {"masks": "masks/{key}.png", "line": "line_masks/{key}.png"}
    assert trial.pixels["line"] == 4 * 2 * SIZE[1]


def test_classes_that_no_one_threshold_reads_are_left_to_choose(tmp_path):
    build(tmp_path / "set", "road/{n}.png", "images/{n}.jpg", "soft")
    for number in range(4):
        save(tmp_path / "set", f"lane/{number}.png", stripe(9 * number, (0, 1)))
    assert drafted(tmp_path)[0]["layout"]["masks"] == "?"


def test_kitti_road_is_drafted_in_its_two_colours(tmp_path):
    colours = [(255, 0, 0), (255, 0, 255)]
    for number, kind in enumerate(("um", "um", "umm", "umm", "uu", "uu")):
        save(tmp_path / "set", f"image_2/{kind}_{number % 2:06}.png", photograph(number))
        for name in ("road", "lane") if kind == "um" else ("road",):
            save(
                tmp_path / "set",
                f"gt_image_2/{kind}_{name}_{number % 2:06}.png",
                stripe(9 * ord(name[1]) % 90, colours),
            )
    policy, trial = drafted(tmp_path)
    assert (policy["layout"]["masks"], trial.frames) == ("?", {"train": 6})
    assert {tuple(label["color"]) for label in policy["labels"]} == set(colours)


@pytest.mark.parametrize(("order", "folder"), [((0, 1, 2), "semantic"), ((0, 2, 1), "semantic_rgb")])
def test_ids_come_first_if_they_count_as_the_list_of_colours(tmp_path, order, folder):
    root, names = tmp_path / "set", ("sky", "road", "car")
    build(root, "semantic/{n}.png", "image_2/{n}.jpg", others={"semantic_rgb/{n}.png": "same colours"})
    save(root, "label_colors.txt", "".join("{} {} {} {}\n".format(*COLOURS[x], names[x]) for x in order))
    assert drafted(tmp_path)[0]["layout"]["masks"] == f"{folder}/{{key}}.png"
    sample = labelmerge.open_dataset(tmp_path / "own.yaml", root, "cityscapes")[0]
    assert (sample.semantic == TRAIN_IDS[scene(0)]).all()


@pytest.mark.parametrize(("colour", "grey"), ["ab", "ba"])
def test_photographs_in_colour_come_before_grey_ones(tmp_path, colour, grey):
    build(tmp_path / "set", "masks/{n}.png", colour + "/{n}.jpg")
    for number in range(4):
        save(tmp_path / "set", f"{grey}/{number}.jpg", photograph(number).getchannel(0))
    assert drafted(tmp_path)[0]["layout"]["images"] == colour + "/{key}.jpg"


def test_numbers_that_start_apart_are_not_paired(tmp_path):
    build(tmp_path / "set", "masks/{n}.png", None)
    for number in range(1, 5):
        save(tmp_path / "set", f"images/{number:04}.jpg", photograph(number))
    trial = write_draft(tmp_path / "set", tmp_path / "own.yaml").trial
    assert len(trial.without_photograph) == 4
    assert "4 pictures that the layout does not take, such as images/0001.jpg" in str(trial.faults[0])


@pytest.mark.parametrize("previews", ["", "masked_images", "labelled_images"])
def test_supervisely_files_are_read_without_their_project(tmp_path, previews):
    square = {"exterior": [[0, 0], [9, 0], [9, 9], [0, 9]], "interior": []}
    for number, count in enumerate((1, 0)):
        objects = [{"geometryType": "polygon", "classTitle": "road", "points": square}] * count
        annotation = {"tags": [], "size": {"height": SIZE[1], "width": SIZE[0]}, "objects": objects}
        save(tmp_path / "set", f"jsons/{number}.png.json", json.dumps(annotation))
        for folder in filter(None, ("images", previews)):
            save(tmp_path / "set", f"{folder}/{number}.png", photograph(number + 2 * (folder == previews)))
    policy, trial = drafted(tmp_path)
    narrowed = {"reader": "supervisely", "options": {"images": "images/*"}}
    assert policy["layout"] == (narrowed if previews == "labelled_images" else "supervisely")
    assert all(ref.image.folder.endswith(f"set{os.sep}images") for ref in trial.listing.refs)
    assert (trial.frames, trial.without_photograph) == ({"train": 2}, [])
    assert trial.pixels["road"] == 100


@pytest.mark.parametrize("masks", ["masks/{n}.png", "{c}/{n}.png"])
@pytest.mark.parametrize(("rule", "corner"), [("stored", np.s_[:8, :8]), ("upright", np.s_[-8:, -8:])])
def test_a_layout_of_patterns_takes_drawn_on(tmp_path, masks, rule, corner):
    root, path, upside_down = tmp_path / "set", tmp_path / "own.yaml", Image.Exif()
    build(root, masks, "images/{n}.jpg", count=1)
    upside_down[274] = 3
    photograph(0).save(root / "images/0.jpg", exif=upside_down)
    _, draft, trial = write_draft(root, path)
    assert not trial.faults
    path.write_text(filled_in(draft.text, [0, 1, 2]).replace("drawn_on: '?'", f"drawn_on: {rule}"))
    assert labelmerge.open_dataset(path, root, "cityscapes")[0].image[corner].mean() < 8
