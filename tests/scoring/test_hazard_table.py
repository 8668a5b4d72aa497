import pytest

from labelmerge.core.frame import FrameRef
from labelmerge.core.frame_index import FrameIndex
from labelmerge.errors import DataError
from labelmerge.scoring.hazard_table import HazardRow, read_hazard_table, write_hazard_table


def frames(*keys):
    return FrameIndex([FrameRef(key, "val", {}) for key in keys])


def read(tmp_path, text):
    (tmp_path / "hazards.csv").write_text(text)
    return read_hazard_table(tmp_path / "hazards.csv")


def test_blank_is_unknown_and_further_columns_are_slices(tmp_path):
    table = read(tmp_path, "Frame;Blur;Over-exposure;negative;Weather\na;HIGH;;TRUE;Rain\nb;;none;;\nb;;None;;\n")
    assert table.slice_columns == ("weather",)
    assert list(table.rows.values()) == [
        HazardRow("a", {"blur": "high"}, True, {"weather": "Rain"}),
        HazardRow("b", {"overexposure": "none"}),
    ]


def test_predictions_read_back_without_new_slices(tmp_path):
    row = HazardRow("-Xy_z", {"hood": "low"}, confidences={"hood": 0.87654}, model_labelled=True)
    write_hazard_table(tmp_path / "out.csv", [row])
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "'-Xy_z,,,,low,,,,,,,,0.877,model-labelled"
    table = read_hazard_table(tmp_path / "out.csv")
    assert table.slice_columns == ()
    assert table.rows == {"-Xy_z": HazardRow("-Xy_z", {"hood": "low"}, model_labelled=True)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,blur\na,medium\n", "line 2: blur is 'medium'. Write none, low or high"),
        ("frame,negative\na,maybe\n", "negative is 'maybe'"),
        ("frame,blur\na,low\na,high\n", "line 3: frame 'a' has an earlier row"),
        ("frame,blur\n,low\n", "frame cell is empty"),
        ("frame,blur\n", "no frames"),
        ("frame,oclusion\na,low\n", "Did you mean 'occlusion'"),
    ],
)
def test_bad_tables_are_named(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


def test_frames_may_be_named_by_their_files(tmp_path):
    table = read(tmp_path, "frame\nA.JPG\nval\\ulm\\ulm_1_leftImg8bit.png\ntrain/201/f1_leftImg8bit.jpg\ngone\n")
    matched, left_over = table.match(frames("a", "ulm_1", "f1", "201_f1"))
    assert [row.frame for row in matched.values()] == list(matched) == ["a", "ulm_1", "201_f1"]
    assert [row.frame for row in left_over] == ["gone"]
    with pytest.raises(DataError, match="second row for the frame 'a'"):
        read(tmp_path, "frame\nx/a.jpg\ny/a.jpg\n").match(frames("a"))
