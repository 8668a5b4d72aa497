"""What a policy's `layout` can state, and what it refuses to choose."""

import json
import shutil
import zlib
from contextlib import nullcontext

import numpy as np
import pytest
from PIL import Image

import labelmerge
from benchmarks.fuzz_png import header, png
from labelmerge.datasets.parts import open_part
from labelmerge.errors import DataError, UsageError
from labelmerge.sources.registry import open_source, source_at

PLAIN = "{masks: 'masks/{key}.png'}"


@pytest.fixture
def data(tmp_path):
    return Data(tmp_path)


class Data:
    def __init__(self, folder):
        self.root, self.policy = folder / "data", folder / "my.yaml"

    def put(self, name, content=(7, 26), dtype=np.uint8):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            Image.fromarray(np.array([content], dtype)).save(path)

    def open(self, layout, **options):
        self.policy.write_text(f"name: my\nextends: cityscapes\nlayout: {layout}\n")
        return open_part(self.policy, self.root, "cityscapes", ids="native", options=options)

    def frames(self, layout):
        return [(ref.split, ref.key) for ref in self.open(layout).refs]

    def pixels(self, layout, **options):
        """Each pixel's label id, and its instance: numbered from 1 as they come, or 0."""
        part = self.open(layout, **options)
        frame, semantic = part.pipeline.frame(part.refs[0]), part.pipeline.frame(part.refs[0], False)
        indexes, numbers = frame.runs.to_array()[0].tolist(), {}
        labels = [frame.segments[index].label for index in indexes]
        assert semantic.runs.to_array([s.label for s in semantic.segments])[0].tolist() == labels
        return labels, [numbers.setdefault(i, len(numbers) + 1) if frame.segments[i].instance else 0 for i in indexes]


def encoded(encoding):
    return f"{{masks: 'masks/{{key}}.png', encoding: {encoding}}}"


def test_class_and_instance_in_one_value(data):
    data.put("masks/a.png", [7 * 256 + 3, 26 * 256, 26 * 256 + 1, 24 * 256 + 1, 26 * 256 + 1], np.uint16)
    assert data.pixels(encoded("{class: value // 256, instance: value % 256}")) == (
        [7, 26, 26, 24, 26],
        [0, 0, 1, 2, 1],
    )


def test_class_instance_and_flags_across_channels(data):
    data.put("masks/a.png", [(1, 0, 1, 0), (1, 8, 1, 0), (1, 0, 0, 255), (1, 2, 0, 3), (1, 1, 0, 4), (2, 0, 0, 2)])
    layout = encoded("{class: R, instance: 256 * B + A, crowd: G & 2, ignore: G & 1, ids: {1: car, 2: road}}")
    assert data.pixels(layout) == ([26, 26, 26, 26, 0, 7], [1, 1, 2, 0, 0, 0])
    data.put("masks/a.png", [(1, 0, 1)])
    with pytest.raises(DataError, match="no alpha channel"):
        data.pixels(layout)


def test_16_bit_channels(data):
    row = np.array([7, 0, 0, 26, 700, 0, 26, 956, 0], ">u2").tobytes()
    data.put("masks/a.png", png(header(3, 1, 2, 16), zlib.compress(b"\0" + row)))
    assert data.pixels(encoded("{class: R, instance: G}")) == ([7, 26, 26], [0, 1, 2])


def test_of_several_encodings_the_one_that_fits(data):
    layout = encoded("[color, {class: R}]")
    for pixels in [(7, 0, 0), (26, 0, 0)], [(128, 64, 128), (0, 0, 142)]:
        data.put("masks/a.png", pixels)
        assert data.pixels(layout)[0] == [7, 26]
    data.put("masks/a.png", [(0, 0, 142)])
    with pytest.raises(DataError, match="fits two"):
        data.pixels(layout)


def second_file(encoding):
    role = f"{{masks: 'objects/{{key}}.png', encoding: {encoding}, over: mask}}"
    return f"{{masks: 'masks/{{key}}.png', roles: {{objects: {role}}}}}"


def test_a_second_file_of_bare_instance_numbers(data):
    data.put("masks/a.png", [7, 26, 26, 26, 24])
    assert data.pixels(second_file("{instance: value}")) == ([7, 26, 26, 26, 24], [0] * 5)
    data.put("objects/a.png", [5, 5, 6, 0, 5])
    assert data.pixels(second_file("{instance: value}")) == ([7, 26, 26, 26, 24], [0, 1, 2, 0, 3])
    data.put("objects/a.png", [5])
    with pytest.raises(DataError, match=r"is 1x1, but a\.png is 5x1"):
        data.pixels(second_file("{instance: value}"))


def test_two_files_that_disagree_need_a_choice(data):
    data.put("masks/a.png", [7, 26, 26])
    data.put("objects/a.png", [(0, 0, 0), (26, 1, 0), (27, 2, 0)])
    layout = second_file("{class: R, instance: G, only_instances: true}")
    with pytest.raises(DataError, match=r"1 pixel, most of them 'truck' here and 'car' there.*prefer='mask'"):
        data.pixels(layout)
    assert data.pixels(layout, prefer="mask") == ([7, 26, 26], [0, 1, 2])
    assert data.pixels(layout, prefer="objects") == ([7, 26, 27], [0, 1, 2])
    with pytest.raises(UsageError, match="Did you mean 'objects'"):
        data.pixels(layout, prefer="object")


@pytest.mark.parametrize("formats", [["semantic"], ["semantic", "panoptic"]])
def test_an_edit_of_cityscapes_label_ids_is_never_lost(formats, copy_of, tmp_path):
    root = copy_of("cityscapes")
    file = min(root.glob("gtFine/val/*/*_labelIds.png"))
    ids = np.array(Image.open(file))
    Image.fromarray(edited := np.where(ids == 8, 22, ids).astype(np.uint8)).save(file)
    arguments = {"split": "val", "ids": "native", "formats": formats, "workers": 1}
    with pytest.raises(DataError, match="'sidewalk' here and 'terrain' there"):
        labelmerge.convert("cityscapes", "cityscapes", root, tmp_path / "refused", **arguments)
    for prefer, expected in ("labels", edited), ("instances", ids):
        labelmerge.convert("cityscapes", "cityscapes", root, tmp_path / prefer, options={"prefer": prefer}, **arguments)
        np.testing.assert_array_equal(Image.open(min((tmp_path / prefer).glob("semantic/val/*"))), expected)


def test_a_panoptic_role_with_its_index(data):
    rows = [{"id": 5, "category_id": 1}]
    index = {"annotations": [{"file_name": "a.png", "segments_info": rows}], "categories": [{"id": 1, "name": "car"}]}
    data.put("pan/val.json", json.dumps(index))
    data.put("pan/val/a.png", [(5, 0, 0), (0, 0, 0)])
    layout = "{roles: {pan: {masks: 'pan/{split}/{key}.png', index: 'pan/{split}.json', encoding: coco-panoptic}}}"
    assert data.pixels(layout) == ([26, 0], [1, 0])


def test_255_is_void(data):
    data.put("masks/a.png", [7, 26, 255])
    assert data.pixels(PLAIN)[0] == [7, 26, 0]


@pytest.mark.parametrize("void", [255, 19, 33, 0])
def test_train_ids_do_not_pass_for_label_ids(data, void):
    data.put("masks/a.png", [0, 0, 0, 1, 2, 2, 8, 13, void])
    with pytest.raises(DataError, match="seems to hold train ids"):
        data.pixels(PLAIN)
    with pytest.raises(DataError, match="seems to hold train ids"):
        labelmerge.Remapper("cityscapes", "wd2eval").read(data.root / "masks/a.png")
    if void:
        assert data.pixels(encoded(f"{{ids: train, void: {void}}}"))[0] == [7, 7, 7, 8, 11, 11, 21, 26, 0]
    assert data.pixels(encoded("{ids: native}"))[0][:4] == [0, 0, 0, 1]


def test_a_name_that_says_train_ids_is_believed(data):
    data.put("masks/a_labelTrainIds.png", [7, 8])
    with pytest.raises(DataError, match="its name says"):
        data.pixels(PLAIN)


def test_our_own_masks_are_read_as_their_folder_says(data, example_data):
    labelmerge.convert("bdd100k", "cityscapes", example_data / "bdd100k", data.root, formats=["semantic"], workers=1)
    file = min(data.root.glob("semantic/val/*.png"))
    np.testing.assert_array_equal(labelmerge.Remapper("mvd", "cityscapes").read(file), Image.open(file))
    data.root /= "semantic"
    with pytest.raises(DataError, match="labelmerge wrote it in the train ids of cityscapes"):
        data.open("{masks: '{split}/{key}.png'}")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("classes.csv", "id,name\n7,road\n26,car\n", None),
        ("classes.csv", "id,name\n7,car\n26,road\n", "gives 'car' the id 7"),
        ("masks/label_colors.txt", "0 0 0 background\n1 1 1 road\n2 2 2 car\n", "gives 'road' the id 1"),
    ],
)
def test_a_class_list_beside_the_masks_must_agree(data, name, text, message):
    data.put("masks/a.png")
    data.put(name, text)
    if message:
        with pytest.raises(DataError, match=message):
            data.open(PLAIN)
    else:
        assert data.pixels(PLAIN)[0] == [7, 26]


def test_any_depth_and_what_a_pattern_passes_over(data):
    for name in "masks/a.png", "masks/x/y/b.png", "masks/c.bmp", "second/masks/d.png":
        data.put(name)
    with pytest.raises(DataError, match=r"c\.bmp: .* nor 2 other.* as '\*\*/masks/\*\*/\{key\}\.\{ext\}'"):
        data.open(PLAIN)
    assert len(data.frames("{masks: '**/masks/**/{key}.{ext}'}")) == 4
    part = data.open("{masks: 'masks/{key}.png', leave_out: ['masks/x/*', '*.bmp', 'second/*']}")
    assert (len(part.refs), part.info.notes["files left out by the layout's `leave_out`"]) == (1, 3)
    deep = "{masks: 'masks/**/{key}.{ext}', images: 'images/**/{key}.jpg', leave_out: 'second/*'}"
    assert data.frames(deep) == [("train", "a"), ("train", "b"), ("train", "c")]
    for name in "masks/x/a.png", "images/x/a.jpg":
        data.put(name)
    (data.root / "masks/x/loop").symlink_to(data.root / "masks")
    assert {ref.key: bool(ref.image) for ref in data.open(deep).refs} == {"a": 0, "c": 0, "x_a": 1, "x_y_b": 0}


def test_fields_name_the_frame_and_pair_its_photograph(data):
    for name in "s1/label/t_front_1.png", "s1/label/t_rear_1.png", "s1/cam/1-front.ppm", "s1/cam/1-side.ppm":
        data.put(name)
    fields = "masks: '{scene}/label/t_{cam}_{n}.png', images: '{scene}/cam/{n}-{cam}.{ext}'"
    part = data.open(f"{{{fields}, key: '{{scene}}_{{cam}}_{{n}}', group: '{{scene}}'}}")
    found = [(ref.key, ref.group, ref.image and ref.image.name) for ref in part.refs]
    assert found == [("s1_front_1", "s1", "1-front.ppm"), ("s1_rear_1", "s1", None)]
    assert [ref.key for ref in open_source(data.policy, [data.root]).unlabelled] == ["s1_side_1"]


@pytest.mark.parametrize("twin", ["images/rear/a.png", "images/front/a.jpg"])
def test_two_photographs_for_one_mask_are_refused(data, twin):
    for name in "masks/a.png", "images/front/a.png", twin:
        data.put(name)
    with pytest.raises(DataError, match="may both be its photograph"):
        data.open("{masks: 'masks/{key}.png', images: 'images/*/{key}.{ext}'}")


def test_an_archive_within_a_pattern_may_be_unpacked(data):
    data.put("val/semseg/s/1.png")
    layout = "{masks: '{split}/semseg.zip/{group}/{key}.png'}"
    assert data.frames(layout) == [("val", "s_1")]
    shutil.make_archive(data.root / "val/semseg", "zip", data.root / "val/semseg")
    shutil.rmtree(data.root / "val/semseg")
    assert data.pixels(layout)[0] == [7, 26]


@pytest.mark.parametrize("place", ["ImageSets/Segmentation/", "splits/", "", "masks/"])
@pytest.mark.parametrize("line", ["b.1", "\ufeffB.1.JPG\r\n\r\n", "C:\\old\\images\\b.1.jpg masks/b.1.png\n"])
def test_split_lists_beside_the_masks_are_used(data, place, line):
    for key in "a", "b.1", "c":
        data.put(f"masks/{key}.png")
    data.put(f"{place}val.txt", line)
    assert data.frames(PLAIN) == [("train", "a"), ("train", "c"), ("val", "b.1")]
    data.put(f"{place}train.txt", "a")
    assert data.frames(PLAIN) == [("train", "a"), ("val", "b.1")]
    assert data.open(PLAIN).info.notes == {"frames left out because no split list has them": 1}


@pytest.mark.parametrize(("train", "message"), [("a\nb", "also a"), ("aa", "'aa' is not here")])
def test_split_lists_that_do_not_fit_are_refused(data, train, message):
    for name, content in ("masks/a.png", [7]), ("masks/b.png", [8]), ("val.txt", "b"), ("train.txt", train):
        data.put(name, content)
    with pytest.raises(DataError, match=message):
        data.open(PLAIN)


def test_a_stated_list_of_paths_finds_no_namesake_in_another_drive(data):
    for drive in "d1", "d2":
        data.put(f"masks/{drive}/0.png")
    data.put("frames_val.txt", "raw/d2/0.jpg masks/d2/0.png\nraw/d9/0.jpg masks/d9/0.png\n")
    layout = "{masks: 'masks/{group}/{key}.png', split_lists: 'frames_{split}.txt'}"
    assert data.frames(layout) == [("train", "d1_0"), ("val", "d2_0")]


def test_splits_by_key(data):
    for key in "10", "19", "25":
        data.put(f"masks/{key}.png")
    layout = "{masks: 'masks/{key}.png', split_keys: {val: '*9', test: '20..29'}}"
    assert data.frames(layout) == [("train", "10"), ("val", "19"), ("test", "25")]


def test_coco_names_may_have_folders_and_photographs_any_folder(data):
    rows = [{"id": 1, "category_id": 1}, {"id": 2, "category_id": 1}]
    names = ["s1/0.png", "s2/0.png"]
    for name in names:
        data.put(f"pan/{name}", [(1, 0, 0), (2, 0, 0), (2, 0, 0)])
        data.put(f"colours/{name}", [(9, 9, 0), (0, 0, 142), (0, 0, 142)])
        data.put(f"segment_photos/{name}", [(1, 2, 3), (4, 5, 6), (7, 8, 9)])
    index = {
        "annotations": [{"image_id": n, "file_name": name, "segments_info": rows} for n, name in enumerate(names)],
        "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
        "categories": [{"id": 1, "name": "car"}],
    }
    data.put("val.json", json.dumps(index))
    found = [(ref.key, ref.group, ref.file.path, ref.image.path) for ref in data.open("coco-panoptic").refs]
    assert found == [
        (f"{s}_0", s, f"{data.root}/pan/{s}/0.png", f"{data.root}/segment_photos/{s}/0.png") for s in ("s1", "s2")
    ]
    shutil.copytree(data.root / "segment_photos", data.root / "blurred")
    (altered := data.root / "blurred/s1/0.png").write_bytes(altered.read_bytes() + b"\0")
    with pytest.raises(DataError, match=r'could be any of the photographs.*images: "blurred/\*\.png"'):
        data.open("coco-panoptic")
    assert "/blurred/" in data.open("{reader: coco-panoptic, options: {images: blurred}}").refs[0].image.path


class Text(labelmerge.Encoding):
    instances = True

    def read(self, file, record, taxonomy):
        ids, numbers = json.loads(file.read_bytes())
        return labelmerge.Labels.from_arrays([ids], taxonomy, [numbers])


class Own(labelmerge.Source):
    roles = {"text": labelmerge.Role(["{key}.txt"], Text())}


def test_a_users_own_source(data):
    data.put("a.txt", "[[7, 26, 26, 255], [1, 1, 2, 0]]")
    assert data.pixels(f"'{__name__}:Own'") == ([7, 26, 26, 0], [0, 1, 2, 0])
    data.put("a.txt", "[[77], [0]]")
    with pytest.raises(DataError, match=r"a\.txt: the value 77"):
        data.pixels(f"'{__name__}:Own'")


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("'no_such_module:Own'", "cannot import"),
        ("'json:loads'", "no subclass"),
        ("{reader: cityscapes, options: {fold: 1}}", "no option 'fold'"),
        ("{reader: cityscapes, masks: '{key}.png'}", "takes no `masks`"),
        ("{masks: 'a.png'}", r"needs \{key\}"),
        ("{masks: '{key}.png', key: '{key.__class__}'}", r"needs \{key.__class__\}"),
        ("{masks: '{key}.png', key: '{key'}", "brace"),
        (encoded("{class: 'open(R)'}"), "a formula allows whole numbers"),
        (encoded("{class: 'R ** 9'}"), "a formula allows whole numbers"),
        (encoded("{class: 'R // G'}"), "positive number"),
        (encoded("{class: red}"), "not 'red'"),
        (encoded("{class: R, instance: value}"), "either `value`"),
        (encoded("{instance: value}"), "must be a role `over`"),
        (encoded("{ids: {1: kar}}"), "Did you mean 'car'"),
    ],
)
def test_a_bad_layout_is_refused_with_its_line(data, layout, message):
    data.put("masks/a.png")
    with pytest.raises(DataError, match=rf"my\.yaml:3: .*{message}"):
        data.open(layout)


@pytest.mark.parametrize(("src", "folder"), [("mvd", "mvd"), ("wilddash", "wilddash-beta"), ("vedai", "vedai")])
def test_a_scan_leaves_its_source_alone(src, folder, example_data):
    source, tree = source_at(src, [example_data / folder])
    before = repr(vars(source))
    assert source.scan(tree).refs
    assert repr(vars(source)) == before


@pytest.mark.parametrize("ids", [[0, 0, 2, 8, 10, 13], [0, 13, 19], [0, 0, 2, 7, 8, 8, 8, 11, 12, 13, 17, 20]])
def test_one_mask_of_train_ids_among_good_ones_is_refused(data, ids):
    data.put("masks/a.png", [7, 11, 21, 23, 26])
    data.put("masks/b.png", ids)
    part = data.open(PLAIN)
    with pytest.raises(DataError, match=r"b\.png: seems to hold train ids"):
        part.pipeline.frame(part.refs[1], False)


def test_sparse_label_ids_are_not_taken_for_train_ids(data):
    data.put("masks/a.png", [0, 0, 0, 0, 7, 23, 26])
    data.put("masks/b.png", [0, 0, 0, 0, 7, 8, 11])
    part = data.open(PLAIN)
    assert [s.label for s in part.pipeline.frame(part.refs[1], False).segments] == [0, 7, 8, 11]


@pytest.mark.parametrize(
    "name",
    ["Val.TXT", "val.lst", "val_list.txt", "split/val.txt", "imagesets/segmentation/val.txt", "ImageSets/Main/val.txt"],
)
def test_the_usual_names_of_split_lists(data, name):
    data.put("masks/a.png")
    data.put("masks/b.png")
    data.put(name, "# held out\nb\n")
    assert data.frames(PLAIN) == [("train", "a"), ("val", "b")]


def test_a_split_list_that_contradicts_the_folders_is_an_error(data):
    layout = "{masks: 'masks/{split}/{key}.png'%s}"
    data.put("masks/train/a.png")
    data.put("masks/train/b.png")
    data.put("train.txt", "a\n")
    assert data.frames(layout % "") == [("train", "a"), ("train", "b")]
    data.put("val.txt", "b\n")
    with pytest.raises(DataError, match=r"val\.txt: lists 'b', which lies among the train frames"):
        data.frames(layout % "")
    assert data.frames(layout % ", split_lists: '{split}.txt'") == [("train", "a"), ("val", "b")]


@pytest.mark.parametrize(("name", "message"), [("truck", "gives the id 2 to 'truck'"), ("Auto", None)])
def test_a_class_list_may_have_other_names_but_not_other_classes(data, name, message):
    data.put("masks/a.png", [0, 1, 2])
    data.put("Classes.txt", f"road\nsky\n{name}\n")
    labels = "[{id: 0, name: road}, {id: 1, name: sky}, {id: 2, name: car}]"
    data.policy.write_text(f"name: my\nover: wd2eval\notherwise: unlabeled\nlayout: {PLAIN}\nlabels: {labels}\n")
    with pytest.raises(DataError, match=message) if message else nullcontext():
        assert len(open_source(data.policy, [data.root]).refs) == 1


def test_a_class_list_of_numbered_lines(data):
    data.put("masks/a.png")
    data.put("labels.txt", "7: road\r\n26: car\r\n")
    assert data.frames(PLAIN) == [("train", "a")]
    data.put("labels.txt", "7 road\n27 car\n")
    with pytest.raises(DataError, match="gives 'car' the id 27"):
        data.frames(PLAIN)


def test_a_zip_of_the_mask_folder_that_has_more_frames_is_an_error(data):
    data.put("masks/a.png")
    data.put("masks/b.png")
    shutil.make_archive(data.root / "masks", "zip", data.root / "masks")
    assert data.frames(PLAIN) == [("train", "a"), ("train", "b")]
    (data.root / "masks/b.png").unlink()
    with pytest.raises(DataError, match=r"masks\.zip: has frames that its unpacked copy lacks: b"):
        data.frames(PLAIN)


def test_a_note_on_a_frame_reaches_samples_and_scores(data, tmp_path):
    colours = np.full((40, 40, 3), (128, 64, 128), np.uint8)
    colours[0, 0] = 1, 2, 3
    (data.root / "masks/val").mkdir(parents=True)
    Image.fromarray(colours).save(data.root / "masks/val/a.png")
    data.open("{masks: 'masks/{split}/{key}.png', encoding: color}")
    with pytest.warns(labelmerge.DataWarning, match="stray pixels"):
        assert labelmerge.open_dataset(data.policy, root=data.root, dst="cityscapes")[0].semantic[0, 0] == 255
    (tmp_path / "pred").mkdir()
    Image.new("L", (40, 40)).save(tmp_path / "pred/a.png")
    with pytest.warns(labelmerge.DataWarning, match="stray pixels.*: 1$"):
        result = labelmerge.evaluate(
            data.root, tmp_path / "pred", "semantic", src=data.policy, dst="cityscapes", pred_ids="train", workers=1
        )
    assert "my: stray pixels of no label's colour, read as void: 1" in result.notes
