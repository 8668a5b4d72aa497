import pickle

import pytest

from labelmerge.errors import DataError
from labelmerge.policy import IdSpace, Projection, load_policy

SMALL = """\
name: small
over: wd2eval
otherwise: unlabeled
labels:
  - {id: 0, name: road, holds: [roadmarking]}
  - id: 1
    name: vehicle
    holds:
      - car
      - truck
"""
AMBULANCE = """\
name: wd2-plus
extends: wd2
extensions: [{add: ambulance, out_of: van, also_found_in: [truck]}]
labels: [{id: 81, name: ambulance, thing: true}]
"""


@pytest.fixture
def policy(tmp_path):
    def write(text, name="mine.yaml"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return write


def values(src, dst, *labels, ids="train", **changes):
    projection = Projection(src, IdSpace(dst, ids))
    return [projection.route(projection.source[label].id, **changes).value for label in labels]


def test_a_smaller_target(policy):
    assert values("mvd", policy(SMALL), "road", "general", "manhole", "truck", "sky") == [0, 0, 0, 1, 255]
    assert load_policy(policy(SMALL))["vehicle"].thing


def test_extending_a_target_moves_the_class(policy):
    mine = policy("name: mine\nextends: wd2eval\nlabels: [{id: 58, train_id: 26, name: autorickshaw}]")
    assert values("idd", mine, "autorickshaw", "motorcycle") == [26, 17]


def test_amending_a_label_adds_to_what_it_holds(policy):
    mine = policy("name: mine\nextends: wd2eval\nlabels: [{name: Road, holds: [parking]}]")
    assert values("mvd", mine, "parking", "manhole") == [0, 0]


def test_an_extended_dataset_keeps_its_fallbacks(policy):
    mine = policy("name: mine\nextends: idd\nlabels: [{name: road, color: '#102030'}]")
    assert values("idd", mine, "drivable fallback", ids="native") == [2]


def test_an_extension_class_reaches_every_dataset(policy):
    mine = policy(AMBULANCE)
    assert values("cityscapes", mine, "car") == values("wd2", mine, "car") == [25]
    assert values("cityscapes", mine, "car", relabel="ambulance") == [80]
    assert values(mine, "cityscapes", "ambulance") == [13]
    assert values(mine, "wd2eval", "ambulance") == [22]
    assert 80 in Projection("cityscapes", IdSpace(mine)).route(27).candidates


def test_a_stored_policy_needs_no_files(policy):
    base = policy(AMBULANCE, "base.yaml")
    mine = policy("name: m\nextends: wd2eval\nover: base.yaml\nlabels: [{id: 81, train_id: 26, name: ambulance}]")
    taxonomy = load_policy(mine)
    stored = pickle.dumps(taxonomy)
    assert str(mine.parent).encode() not in stored
    base.unlink(), mine.unlink()
    assert pickle.loads(stored) == taxonomy
    assert values("idd", pickle.loads(stored), "car", relabel="ambulance") == [26]


def test_words_that_yaml_would_turn_into_other_things(policy):
    taxonomy = load_policy(policy("name: no\notherwise: unlabeled\nlabels: [{id: 010, name: on, means: road}]"))
    assert (taxonomy.name, taxonomy["on"].id) == ("no", 10)


def test_bom_and_crlf_change_nothing(policy):
    assert load_policy(policy("\ufeff" + SMALL.replace("\n", "\r\n"))) == load_policy(policy(SMALL, "clean.yaml"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- truck", "- truk", r":10: wd2eval has no label 'truk'. Did you mean 'truck'\?"),
        ("    holds:", "    hold:", r":8: unknown key 'hold'. Did you mean 'holds'\?"),
        ("id: 1", "id: 0", ":6: 'vehicle' repeats the id 0 of 'road'"),
        ("id: 1", "id: one", ":6: 'id' is 'one'"),
        ("  - id: 1\n    name", "  - name", ":6: 'vehicle' has no `id`"),
        ("    name: vehicle\n", "", ":6: the key 'name' is missing"),
        ("    name: vehicle", "    name: vehicle\n    name: auto", ":8: the key 'name' is given twice"),
        ("name: vehicle", "name: ROAD", ":7: 'ROAD' repeats the name"),
        ("name: road, holds: [roadmarking]", "name: raod", r":5: 'raod' has no destination.*Did you mean 'road'\?"),
        ("- truck", "- roadmarking", ":10: 'roadmarking' is held by both 'road' and 'vehicle'"),
        ("otherwise: unlabeled\n", "", ":3: no label of small holds wd2eval's sidewalk, building"),
        ("otherwise: unlabeled", "otherwise: vehicel", r":3: .*Did you mean 'vehicle'\?"),
        ("over: wd2eval", "over: wd2evl", r":2: .*Did you mean 'wd2eval'\?"),
        ("over: wd2eval", "over: mine.yaml", "goes round in a circle"),
        ("over: wd2eval", "extends: mine.yaml", "goes round in a circle"),
        ("{id: 0,", "{id: 0, train_id: 0,", ":6: 'vehicle' has no `train_id`. Give it 1"),
        ("{id: 0,", "{id: 0, train_id: 3,", ":5: train id 3 leaves a gap at 0"),
        ("{id: 0,", "{id: 0, color: red,", r":5: 'color' is 'red': write a colour as"),
        ("name: small", "name: small\nformat: 2", ":2: 'format' is '2'"),
        ("name: small", "name: small\nlayout: {maskz: a}", r":2: unknown key 'maskz'. Did you mean 'masks'\?"),
        ("  - id: 1", "\t- id: 1", ":6: not valid YAML"),
    ],
)
def test_faults_name_file_line_and_fix(policy, old, new, message):
    assert old in SMALL
    with pytest.raises(DataError, match=f"mine.yaml.*{message}"):
        load_policy(policy(SMALL.replace(old, new)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("- a", "top level"),
        (b"name: caf\xe9", "not UTF-8"),
        ("a: " + "[" * 100_000, "nest"),
        ("a: &a [*a]", "past the limit"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)), "past the limit"),
        ("#" * (5 << 20), "larger than the limit"),
    ],
    ids=["empty", "list", "latin-1", "deep", "cycle", "aliases", "huge"],
)
def test_files_that_are_no_policy(policy, text, message):
    with pytest.raises(DataError, match=message):
        load_policy(policy(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("? &a [*a, *a]\n: b", "a key must be plain text"),
        ("name: a\nlabels: [" + "a," * 500_000 + "]", "past the limit"),
        ("name: a\nextends: camvid\nlayout: {masks: 'm/*.png'}", ":3: .*needs {key}"),
    ],
    ids=["a key that holds itself", "too many values", "a pattern without a key"],
)
def test_loading_alone_refuses(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(DataError, match=message):
        load_policy(tmp_path / "a.yaml")
