import json

import pytest

from labelmerge.policy import load_policy


def line_with(text, word):
    return " ".join(next(line for line in text.splitlines() if word in line).split())


def test_list_and_show(cli):
    assert line_with(cli("policy", "list").out, "wd2eval").startswith("wd2eval 27 wd2")
    shown = cli("policy", "show", "wd2").out
    assert "73 by union, 4 by splits, 3 by extensions" in shown
    assert line_with(shown, "tramtrack") == "61 60 tramtrack stuff #c00080 split railtrack"


def test_explain_gives_destination_rule_and_loss(cli):
    table = cli("policy", "explain", "--src", "mvd", "--dst", "wd2eval").out
    assert "sidewalk 1 split: curbterrain beside terrain, else curb may really be terrain" in line_with(table, "-curb ")
    assert "road 0 road holds catchbasin" in line_with(table, "object--catch-basin")
    assert "its instances" in line_with(table, "support--pole")
    assert "mvd cannot supply: pickup, van" in table
    one = cli("policy", "explain", "--src", "cityscapes", "--dst", "wd2", "Static").out
    assert "(ignored) 255 catch-all" in line_with(one, "(ignored)")


def test_unknown_names_are_bad_usage(cli):
    assert "Did you mean 'cityscapes'?" in cli("policy", "show", "cityscape", expect=2).err
    assert "Did you mean 'car'?" in cli("policy", "explain", "--src", "idd", "--dst", "wd2", "carr", expect=2).err


def test_check_knows_the_layouts(cli, tmp_path):
    (tmp_path / "a.yaml").write_text("name: a\nextends: cityscapes\nlayout: cityscape")
    assert "a.yaml:3: unknown layout 'cityscape'" in cli("policy", "check", tmp_path / "a.yaml", expect=1).err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", "Road\r\n\r\nlane: {x} #1\r\n"),
        ("classes.csv", "ID;Name\n0;Road\n1;lane: {x} #1\n"),
        ("classes.json", json.dumps({"categories": [{"id": 0, "name": "Road"}, {"id": 1, "name": "lane: {x} #1"}]})),
    ],
)
def test_a_draft_fails_its_check_until_it_is_decided(cli, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    draft = tmp_path / "draft.yaml"
    assert "1 of 2 labels match" in cli("policy", "new", tmp_path / name, "--out", draft).out
    assert "'lane: {x} #1' is undecided" in cli("policy", "check", draft, expect=1).err
    draft.write_text(draft.read_text().replace("means: '?'", "means: roadmarking"))
    cli("policy", "check", draft)
    assert [(x.id, x.means) for x in load_policy(draft)] == [(0, "road"), (1, "roadmarking"), (255, "unlabeled")]
    assert "was changed" in cli("policy", "new", tmp_path / name, "--out", draft, expect=2).err
