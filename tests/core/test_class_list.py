import pytest

from labelmerge.core.class_list import read_class_list
from labelmerge.errors import DataError


def read(folder, name, text):
    (folder / name).write_text(text)
    return [(one.id, one.name) for one in read_class_list(folder / name)]


def test_ids_that_a_spreadsheet_made_fractions_are_whole(tmp_path):
    assert read(tmp_path, "a.csv", "ID;Name\n7.0;road\n26,0;car\n") == [(7, "road"), (26, "car")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "class_id,name\n7,road\n26,car\n", "numbers under 'class_id' and no column 'id'"),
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
