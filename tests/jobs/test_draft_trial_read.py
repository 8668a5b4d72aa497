"""What `policy new` tells the user: the trial read, doubts about a class list, and formats that it cannot read."""

import numpy as np
import pytest
import yaml
from PIL import Image

from labelmerge.jobs.draft import write_draft
from tests.jobs.strangers import build, check_first_attempt, mask, photograph, save

SIDES = ["train", "train", "train", "val"]


@pytest.fixture
def new(cli, tmp_path):
    def run(*options, expect=0):
        result = cli("policy", "new", tmp_path / "set", "--out", tmp_path / "own.yaml", *options, expect=expect)
        return " ".join((result.out + result.err).split())

    return run


def stripes(*values):
    return Image.fromarray(np.array([values], np.uint8).repeat(8, axis=0).repeat(8, axis=1))


def meanings(tmp_path):
    labels = yaml.safe_load((tmp_path / "own.yaml").read_text())["labels"]
    return {label["id"]: label.get("means", label["name"]) for label in labels}


def test_the_proof_counts_frames_photographs_and_pixels(new, tmp_path):
    root = tmp_path / "set"
    for path, values in ("train/a", (0, 0, 0, 255)), ("train/b", (0, 0, 0, 0)), ("val/c", (0, 0, 255, 255)):
        save(root, f"masks/{path}.png", stripes(*values))
    for path in "train/a", "train/z", "val/c":
        save(root, f"images/{path}.jpg", photograph(0).resize((32, 8)))
    said = new()
    assert "Frames: 2 train, 1 val frames without a photograph: 1, such as b" in said
    assert "photographs without labels: 1, such as z.jpg" in said
    assert "value 0 75.0% 3 value 255 25.0% 2" in said


def test_an_export_is_proved_too(new, tmp_path):
    image = '<image name="a" width="4" height="4"><polygon label="car" points="0,0;2,0;2,2;0,2"/></image>'
    save(tmp_path / "set", "annotations.xml", f"<annotations>{image}</annotations>")
    assert "unlabeled, or not painted 75.0% 1 car 25.0% 1" in new()


def test_a_fault_fails_the_command_and_leaves_the_draft_to_mend(new, tmp_path):
    build(tmp_path / "set", "masks/{n}.png", "images/{n}.jpg")
    save(tmp_path / "set", "images/2.jpg", photograph(2).resize((50, 50)))
    assert "2.jpg: is 50x50 but its labels are 96x64" in new(expect=1)
    assert meanings(tmp_path) == {0: "?", 1: "?", 2: "?"}


def test_a_value_in_one_mask_of_many_is_listed(tmp_path):
    for number in range(400):
        save(tmp_path / "set", f"masks/{number:03}.png", stripes(0, 7 if number == 201 else 1))
    assert [one.id for one in write_draft(tmp_path / "set", tmp_path / "own.yaml").findings.classes] == [0, 1, 7]


def test_a_threshold_is_announced(new, tmp_path):
    build(tmp_path / "set", "masks/{n}.png", "images/{n}.jpg", "soft to 237")
    assert "have soft edges, so they are read by a threshold: a value > 118 is 237, any other 0" in new()


def test_ids_in_a_jpeg_are_refused(new, tmp_path):
    save(tmp_path / "set", "masks/a.jpg", mask(0, "ids").resize((384, 256), Image.NEAREST))
    assert "a.jpg: is a JPEG whose classes lie so close" in new(expect=1)


def test_masks_of_noise_are_not_taken_for_smoothed_ones(tmp_path):
    save(tmp_path / "set", "a.png", Image.fromarray(np.random.default_rng(0).integers(0, 19, (64, 64), np.uint8)))
    assert write_draft(tmp_path / "set", tmp_path / "own.yaml").findings.layout["encoding"] == "index"


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("0 road\n1 car", (0, 1), {0: "road", 1: "car"}),
        ("0 road\n1 car", (0, 1, 255), {0: "road", 1: "car", 255: "?"}),
        ("road\ncar", (0, 1, 2), {0: "?", 1: "?", 2: "?"}),
        ("road", (0, 255), {0: "?", 255: "?"}),
        ("1: road\n2: car", (0, 1, 2), {0: "?", 1: "road", 2: "car"}),
        ("1: road\n2: car", (0, 1), {0: "?", 1: "?"}),
    ],
)
def test_a_list_that_may_count_otherwise_decides_nothing(new, tmp_path, text, values, expected):
    save(tmp_path / "set", "classes.txt", text)
    save(tmp_path / "set", "masks/a.png", stripes(*values))
    new()
    assert meanings(tmp_path) == expected


def test_a_list_of_colours_is_about_the_masks_in_colour(tmp_path):
    others = {"{p}/semantic/{n}.png": "same ids", "label_colors.txt": "0 0 0 sky\n250 170 30 car\n128 64 128 road"}
    splits = build(tmp_path / "set", "{p}/semantic_rgb/{n}.png", "{p}/image_2/{n}.jpg", "colours", ["default"], others)
    check_first_attempt(tmp_path / "set", splits, "colours")


def test_a_folder_beside_the_splits_is_left_to_decide(new, tmp_path):
    build(tmp_path / "set", "{p}/masks/{n}.png", "{p}/images/{n}.jpg", places=["train", "challenge"])
    assert "the split of 'challenge'" in new()


def test_a_split_that_is_glued_to_an_unknown_word_is_left_to_decide(new, tmp_path):
    build(tmp_path / "set", "{p}/{n}.png", "{p}/{n}.jpg", places=["train", "testnight"])
    assert "the split of 'testnight'" in new()


@pytest.mark.parametrize("places", [["testnight"], ["test_night"], ["monday", "testnight"], ["monday", "nightval"]])
def test_a_lone_folder_that_may_be_held_out_is_left_to_decide(new, tmp_path, places):
    build(tmp_path / "set", "{p}/masks/{n}.png", "{p}/images/{n}.jpg", places=places)
    assert f"the split of '{places[-1]}'" in new()


@pytest.mark.parametrize("place", ["valley", "latest", "testtrack", "interval2", "tests", "Valencia"])
def test_everyday_words_name_no_split(new, tmp_path, place):
    build(tmp_path / "set", "{p}/masks/{n}.png", "{p}/images/{n}.jpg", places=["monday", place])
    assert "the split of" not in new()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("splits.yaml", "train: [00, 01, 02]\nval:  # held out\n  - 03\n"),
        (
            "frames.yml",
            "seed: 1\nsets:\n  train:\n  - 00.jpg\n  - 01.jpg\n  - 02.jpg\n  val: [images/03.jpg]",
        ),
        ("train_test_split.yaml", "train: [0, 1, 2]\nval: [3]\n"),
        ("split.yaml", "00: train\n01: train\n02: train\n03: val\n"),
        (
            "metadata.jsonl",
            "".join(f'{{"id": "0{n}", "split": "{x}"}}\r\n' for n, x in enumerate(SIDES)),
        ),
        ("val.jsonl", '\ufeff{"image": "images/03.jpg", "mask": "masks/03.png"}\n\n'),
    ],
)
def test_splits_are_read_from_yaml_and_json_lines(new, tmp_path, name, text):
    config = {"config.yaml": "train:\n  - flip\n  - crop\nval: [resize]", "log.jsonl": '{"epoch": 1, "split": "val"}'}
    build(tmp_path / "set", "masks/0{n}.png", "images/0{n}.jpg", others=config)
    save(tmp_path / "set", name, text)
    assert "Frames: 3 train, 1 val" in new()


def test_isats_list_names_the_classes_of_its_masks(new, tmp_path):
    save(tmp_path / "set", "voc/classification.txt", "__background__\nroad\ncar\n")
    save(tmp_path / "set", "voc/a.png", stripes(0, 1, 2))
    new()
    assert meanings(tmp_path).items() >= {1: "road", 2: "car"}.items()


def test_abbreviated_splits_are_left_to_decide(new, tmp_path):
    build(tmp_path / "set", "labels{p}/{i}.png", "images{p}/{i}.jpg", places=["Tr", "Te"])
    said = new()
    assert "the split of 'Tr'" in said
    assert "the split of 'Te'" in said


def test_class_and_object_in_one_number_are_taken_apart(tmp_path):
    save(tmp_path / "set", "instances/a.png", Image.fromarray(np.array([[7, 26000, 26001, 24]], np.uint16)))
    trial = write_draft(tmp_path / "set", tmp_path / "own.yaml").trial
    assert trial.pixels == {"value 7": 1, "value 24": 1, "value 26": 2}


def test_a_logo_beside_photographs_is_no_mask(new, tmp_path):
    save(tmp_path / "set", "images/a.jpg", photograph(0))
    save(tmp_path / "set", "logo.png", stripes(0, 9))
    assert "has no masks" in new(expect=1)


def test_empty_masks_of_one_name_in_two_splits_are_two_frames(new, tmp_path):
    build(tmp_path / "set", "{p}/masks/{i}.png", "{p}/images/{i}.jpg", "binary", ["train", "val"])
    for split in "train", "val":
        save(tmp_path / "set", f"{split}/masks/1.png", Image.new("L", (96, 64)))
    assert "Frames: 4 train, 4 val" in new()


def test_a_figure_of_the_documentation_is_no_frame(new, tmp_path):
    build(tmp_path / "set", "{n}_mask.png", "{n}.jpg", others={"docs/a_mask.png": "ids", "docs/a.jpg": "photograph"})
    assert "Frames: 4 train" in new()


def test_a_damaged_mask_is_a_fault_and_no_photograph(new, tmp_path):
    build(tmp_path / "set", "masks/{n}.png", "images/{n}.jpg")
    (path := tmp_path / "set/masks/0.png").write_bytes(path.read_bytes()[:70])
    assert "gives 1 fault" in new(expect=1)


def test_masks_count_over_an_export_of_a_few_frames(new, tmp_path):
    build(tmp_path / "set", "masks/{n}.png", "images/{n}.jpg")
    shapes = '[{"label": "bus", "points": [[0, 0], [9, 0], [9, 9]]}]'
    save(tmp_path / "set", "images/0.json", f'{{"shapes": {shapes}, "imageWidth": 96, "imageHeight": 64}}')
    assert "Frames: 4 train" in new()
    assert "Frames: 1 train" in new("--layout", "labelme", "--overwrite")


@pytest.mark.parametrize(
    ("name", "content", "what", "instead"),
    [
        ("annotations/default.json", '{"dm_format_version": "1.0", "items": []}', "Datumaro", "CVAT for images"),
        (
            "a.xml",
            "<annotation><object><polygon><pt></pt></polygon></object></annotation>",
            "LabelMe",
            "CVAT for images",
        ),
        ("a.json", '{"version": "2.0", "schema_ref": "darwin_json/2.0/schema.json"}', "Darwin JSON", "as COCO"),
        ("export.ndjson", '{"data_row": {"id": "c"}}', "Labelbox", "Download them"),
        ("via.json", '{"project": {"vid_list": ["1"]}, "metadata": {}}', "VIA 3", "VIA 2"),
        ("a.json", '[{"data": {}, "annotations": [{"result": [{"type": "choices"}]}]}]', "whole images", "areas"),
        ("a.xml", '<annotations><image name="a.jpg"><tag label="day"/></image></annotations>', "whole images", "areas"),
        ("a.json", '{"path": "a.jpg", "outputs": {"object": []}, "labeled": true}', "Colabeler", "pascal-voc"),
        ("bounding_boxes.labels", '{"version": 1, "boundingBoxes": {}}', "Edge Impulse", "COCO JSON"),
        ("output.manifest", '{"source-ref": "s3://a/a.jpg"}', "SageMaker", "COCO JSON"),
        ("train/_annotations.csv", "filename,width,height,class", "Roboflow", "COCO Segmentation"),
        ("ds/ann/clip.mp4.json", '{"framesCount": 9, "frames": []}', "Supervisely project of videos", "of images"),
        ("masks/a.npy", "", "NumPy", "grey PNG"),
        ("masks/a.png", "version https://git-lfs.github.com/spec/v1", "Git LFS", "git lfs pull"),
        ("labels.7z", "", "archive other than zip", "Unpack"),
    ],
)
def test_a_format_without_a_reader_is_named(new, tmp_path, name, content, what, instead):
    save(tmp_path / "set", name, content)
    save(tmp_path / "set", "images/a.jpg", photograph(0))
    save(tmp_path / "set", "logo.png", stripes(0, 9))
    said = new(expect=1)
    assert what in said
    assert instead in said
    assert not (tmp_path / "own.yaml").exists()
