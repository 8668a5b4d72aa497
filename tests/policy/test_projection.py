import pickle

import pytest

from labelmerge.errors import UsageError
from labelmerge.policy import IdSpace, Projection, load_policy


def route(src, dst, label, ids="train", **changes):
    projection = Projection(src, IdSpace(dst, ids))
    found = projection.route(projection.source[label].id, **changes)
    names = {projection.target.categories[value].name for value in found.candidates}
    return found.category and found.category.name, names


@pytest.mark.parametrize(
    ("src", "dst", "label", "expected"),
    [
        ("cityscapes", "wd2eval", "road", ("road", {"road", "roadmarking"})),
        ("cityscapes", "wd2eval", "car", ("car", {"car", "van", "pickup"})),
        ("cityscapes", "wd2eval", "static", (None, set())),
        ("cityscapes", "wd2", "static", (None, set())),
        ("wd2", "wd2", "static", ("static", {"static"})),
        ("wd2", "wd2", "overlay", (None, set())),
        ("wd2eval", "wd2eval", "car", ("car", {"car"})),
        ("idd", "wd2", "drivable fallback", (None, set())),
        ("idd", "idd", "drivable fallback", ("drivable fallback", {"drivable fallback"})),
        ("idd", "idd-level3", "animal", ("person", {"person"})),
        ("idd", "cityscapes", "autorickshaw", ("motorcycle", {"motorcycle"})),
        ("mvd", "cityscapes", "curb", ("sidewalk", {"sidewalk", "terrain"})),
        ("mvd", "idd", "general", ("road", {"road"})),
    ],
)
def test_sets_and_defaults(src, dst, label, expected):
    assert route(src, dst, label) == expected


def test_native_ids_keep_the_catch_alls():
    assert route("cityscapes", "wd2", "static", "native")[0] == "static"


def test_a_relabel_replaces_the_set_whether_or_not_it_held_the_class():
    assert route("cityscapes", "wd2eval", "person", relabel="van") == ("van", {"van"})
    assert route("cityscapes", "cityscapes", "car", relabel="pickup") == ("truck", {"truck"})


def test_a_guess_changes_the_class_but_not_the_set():
    assert route("mvd", "wd2", "curb", guess="curbterrain") == ("curbterrain", {"curb", "curbterrain"})


def test_complete_relabels_narrow_the_set():
    assert route("cityscapes", "wd2eval", "car", lacks=frozenset({"van", "pickup"})) == ("car", {"car"})


def test_fold_stuff_and_ignore_renumber_nothing_and_survive_pickling():
    space = IdSpace("wd2eval", fold={"Road Marking": "road"}, stuff=["rider"])
    projection = pickle.loads(pickle.dumps(Projection("mvd", space, ignore=["sky"])))
    routes = {name: projection.route(projection.source[name].id) for name in ("general", "bicyclist", "sky", "car")}
    assert {name: r.value for name, r in routes.items()} == {"general": 0, "bicyclist": 12, "sky": 255, "car": 13}
    assert not routes["bicyclist"].category.thing


def test_what_a_source_cannot_supply():
    projection = Projection("cityscapes", IdSpace("wd2eval"))
    assert projection.unsupplied(["van"]) == ["pickup", "billboard", "streetlight", "roadmarking"]
    assert "curbterrain" not in Projection("mvd", IdSpace("wd2")).unsupplied()
    assert "curbterrain" in Projection("idd", IdSpace("wd2")).unsupplied()


def test_names_match_in_any_spelling():
    assert load_policy("cityscapes")["On-Rails"].name == "train"
    assert load_policy("MVD")["street_light"].id == 44
    with pytest.raises(UsageError, match="Did you mean 'sidewalk'"):
        load_policy("cityscapes")["sidewlak"]
