import pytest

from labelmerge.core.class_list import agreed_classes, read_class_list
from labelmerge.encodings.colours import voc_color
from labelmerge.errors import DataError
from labelmerge.files.file import File


def read(folder, name, text):
    (folder / name).write_text(text)
    return [(one.id, one.name) for one in read_class_list(folder / name)]


def test_a_table_of_colours_may_have_further_numbers_and_states_no_ids(tmp_path):
    (tmp_path / "a.csv").write_text("name,r,g,b,class_11\nroad,128,64,128,1\ncar,64,0,128,0\n")
    classes = read_class_list(tmp_path / "a.csv")
    assert [(x.name, x.color, x.in_masks) for x in classes] == [
        ("road", (128, 64, 128), False),
        ("car", (64, 0, 128), False),
    ]


def test_ids_that_a_spreadsheet_made_fractions_are_whole(tmp_path):
    assert read(tmp_path, "a.csv", "ID;Name\n7.0;road\n26,0;car\n") == [(7, "road"), (26, "car")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "number,name\n7,road\n26,car\n", "numbers under 'number' and no column 'id'"),
        ("a.txt", "7 road\n26 car\n", "'7 road' is more than a name"),
        ("a.txt", "road: 7\ncar: 26\n", "'road: 7' is more than a name"),
    ],
)
def test_ids_are_never_silently_replaced_by_positions(tmp_path, name, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, name, text)


def test_a_draft_gets_a_valid_name_from_any_file_name(cli, tmp_path):
    (tmp_path / "a.txt").write_text("road\nsky\n")
    cli("policy", "new", tmp_path / "a.txt", "--out", tmp_path / "mine (2).yaml")
    assert "mine-2: 3 labels" in cli("policy", "check", tmp_path / "mine (2).yaml").out


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("labelmap.txt", "# label:color_rgb\nbackground:0,0,0::\ncar:10,20,30::\n", {0: "background", 1: "car"}),
        ("_classes.csv", "Pixel Value, Class\n0, background\n2, car", {0: "background", 2: "car"}),
        ("labels.txt", "__ignore__\n_background_\ncar\n", {0: "_background_", 1: "car", 255: "__ignore__"}),
        ("label_names.txt", "_background_\ncar\n", {0: "_background_", 1: "car"}),
        ("data.yaml", "nc: 2\nnames: [no, 30]\n", {0: "no", 1: "30"}),
        ("data.yaml", "names:\n  3: car\n  1: bus\n", {3: "car", 1: "bus"}),
        ("categories.json", '[{"id": 7, "name": "train", "isthing": 1, "color": [0, 80, 100]}]', {7: "train"}),
        ("id2label.json", '{"0": "road", "5": "car"}', {0: "road", 5: "car"}),
        ("config.json", '{"id2label": {"1": "car"}}', {1: "car"}),
        ("meta.json", '{"classes": [{"title": "road", "color": "#FFF600"}]}', {0: "road"}),
        ("view.xml", '<View><PolygonLabels><Label value="car" background="red"/></PolygonLabels></View>', {0: "car"}),
        ("a.csv", "class,mask value\nroad,100\n", {100: "road"}),
        ("a.csv", "id,name,category\n7,road,flat\n", {7: "road"}),
    ],
)  # fmt: skip
def test_each_tool_has_its_own_numbering(tmp_path, name, text, expected):
    assert dict(read(tmp_path, name, text)) == expected


@pytest.mark.parametrize(
    ("name", "text", "in_masks"),
    [
        ("labelmap.txt", "big car:10,20,30::", True),
        ("label_colors.txt", "10 20 30\t\tbig car", False),
        ("class_list.json", '{"#0a141e": "big car"}', False),
        ("class_dict.csv", "name,r,g,b\nbig car,10,20,30", False),
        ("a.xml", "<a><labels><label><name>big car</name><color>#0a141e</color></label></labels></a>", False),
    ],
)
def test_colours_are_read(tmp_path, name, text, in_masks):
    (tmp_path / name).write_text(text)
    assert read_class_list(tmp_path / name) == [(0, "big car", (10, 20, 30), None, in_masks, True)]


def test_lists_that_contradict_each_other_are_not_joined(tmp_path):
    def lists(*texts):
        files = [File(str(tmp_path / f"{n}.txt")) for n in range(len(texts))]
        for n, text in enumerate(texts):
            (tmp_path / f"{n}.txt").write_text(text)
        return {file: read_class_list(file) for file in files}

    assert [one.name for one in agreed_classes(lists("road\ncar", "Road\ncar\nbus"))] == ["road", "car", "bus"]
    with pytest.raises(DataError, match=r"0.txt says that 1 is 'car', but .*1.txt says 'bus'"):
        agreed_classes(lists("road\ncar", "road\nbus"))


def test_voc_colours():
    assert [voc_color(index) for index in (0, 1, 15, 255)] == [(0, 0, 0), (128, 0, 0), (192, 128, 128), (224, 224, 192)]
