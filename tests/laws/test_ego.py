"""What may be the ego vehicle is never taught as a car, and no other pixel loses its label."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import labelmerge
from labelmerge.core.ego import ego_labels, ego_routes
from labelmerge.core.frame import Frame, FrameRef, Segment
from labelmerge.core.mask_hashes import label_hash
from labelmerge.masks import Runs
from labelmerge.policy import IdSpace, Projection, built_in_names, load_policy
from labelmerge.transforms.complete import outlines
from labelmerge.transforms.ego import mark_ego
from tests.helpers import pixels

ROAD, CAR, EGO, VOID = 0, 13, 19, 255
SOURCES = [name for name in built_in_names() if any(x.may_be_ego for x in load_policy(name).spec.labels)]
# Road, the ego vehicle, a car that touches it, and another at the edge.
SCENE = np.array([[0, 0, 2, 2, 0, 0, 0], [3, 0, 1, 1, 1, 0, 0], [3, 0, 1, 1, 1, 1, 0]])


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(array, np.uint8)).save(path)


def viper(root, instances=SCENE):
    for split in "train", "val":
        save(root / f"{split}/cls/{split}/{split}.png", np.where(SCENE, 24, 3))
        if instances is not None:
            save(root / f"{split}/inst/{split}/{split}.png", np.dstack([24 * (instances > 0), 0 * SCENE, instances]))
    return root


def target(folder, *labels):
    rows = "".join(f"  - {{id: {number}, {label}}}\n" for number, label in enumerate(labels))
    (folder / "t.yaml").write_text(f"name: t\nover: street\notherwise: unlabeled\nlabels:\n{rows}")
    return folder / "t.yaml"


def flooded(values, seeds):
    """Returns the pixels that equal neighbours join to the seeds."""
    found, todo = np.zeros(values.shape, bool), list(seeds)
    while todo:
        y, x = todo.pop()
        if not found[y, x]:
            found[y, x] = True
            near = (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)
            inside = [(v, u) for v, u in near if 0 <= v < len(values) and 0 <= u < values.shape[1]]
            todo += [at for at in inside if values[at] == values[y, x]]
    return found


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 9), st.booleans())
def test_just_the_region_at_the_bottom_centre_is_marked(seed, width, height, anywhere):
    segments = Segment(0), Segment(1), Segment(2), Segment(1, True), Segment(1, True), Segment(1, True, relabel="van")
    values = np.random.default_rng(seed).choice(6, (height, width), p=[0.1, 0.5, 0.1, 0.1, 0.1, 0.1])
    frame = Frame(FrameRef("a", "train", {}), Runs.from_array(values), segments)
    centre = {(width - 1) // 2, width // 2}
    seeds = [(height - 1, x) for x in (range(width) if anywhere else centre) if values[-1, x] in (1, 2)]
    expected = flooded(values, seeds) | np.isin(values, list({values[-1, x] for x in centre} & {3, 4}))

    marked = mark_ego(frame, frozenset({1, 2}), anywhere)
    assert (marked.runs.to_array([segment.may_be_ego for segment in marked.segments]) == expected).all()
    # A stored completion knows its frame by these two.
    assert (label_hash(marked), outlines(marked)) == (label_hash(frame), outlines(frame))


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("dst", ["wd2", "wd2eval", "street", "cityscapes", "mvd", "camvid", "bdd100k"])
def test_the_region_has_no_class_and_its_set_holds_both_answers_or_nothing(source, dst):
    projection = Projection(source, IdSpace(dst))
    ego = projection.route(projection.source.void.id, relabel="egovehicle").category
    for label, route in zip(sorted(ego_labels(projection)), ego_routes(projection), strict=True):
        own = projection.route(label)
        assert route.category is None or route.category == ego == own.category
        assert route.candidates >= {ego.id, *own.candidates} if ego and own.candidates else not route.candidates


def test_the_simulators_say_so():
    assert {"shift", "viper", "carla-0.8", "carla-0.9.13", "carla-0.9.14"} <= set(SOURCES)


@pytest.mark.parametrize(
    ("instances", "expected"),
    [
        (SCENE, [ROAD, VOID, CAR, CAR]),
        (SCENE * (SCENE > 1), [ROAD, VOID, CAR, CAR]),
        (SCENE * (SCENE < 3), [ROAD, VOID, CAR, VOID]),
        (None, [ROAD, VOID, VOID, CAR]),
    ],
)
def test_every_command_agrees_and_instances_keep_a_touching_car(tmp_path, instances, expected):
    root, expected = viper(tmp_path / "viper", instances), np.array(expected)[SCENE]
    out = labelmerge.convert("viper", "wd2eval", root, tmp_path / "out", formats="semantic,panoptic,sets", workers=1)
    data = labelmerge.open_dataset("viper", root, "wd2eval", split="val")
    assert data[0].semantic.tolist() == pixels(out.folder / "semantic/val/val_val.png").tolist() == expected.tolist()
    assert (data[0].sets == pixels(out.folder / "sets/val/val_val.png")).all()
    assert data.set_matrix[data[0].sets[expected == VOID]][:, [CAR, EGO]].all()
    assert not data.set_matrix[data[0].sets[expected == CAR]][:, EGO].any()
    assert ((data[0].panoptic == 0) == (expected == VOID)).all()
    if instances is None:
        assert (labelmerge.Remapper("viper", "wd2eval").read(root / "val/cls/val/val.png") == expected).all()

    for answer in CAR, EGO, ROAD:
        save(tmp_path / "pred/val_val.png", predicted := np.where(expected == VOID, answer, expected))
        scorer, ids = data.scorer(), {"pred_labels": "wd2eval", "pred_ids": "train", "workers": 1}
        scorer.update(pred=predicted, gt=data[0])
        direct = labelmerge.evaluate(root, tmp_path / "pred", "semantic", src="viper", dst="wd2eval", **ids)
        stored = labelmerge.evaluate(out.folder, tmp_path / "pred", "semantic", **ids)
        road = (expected == ROAD).sum()
        miou = (1 + road / (road + (expected == VOID).sum())) / 2 if answer == ROAD else 1
        assert [direct.as_json()["miou"], stored.as_json()["miou"], scorer.compute().miou] == pytest.approx([miou] * 3)


def test_a_target_decides_what_the_region_teaches(tmp_path):
    root = viper(tmp_path / "viper")
    joined = labelmerge.open_dataset("viper", root, target(tmp_path, "name: road", "name: car, holds: [egovehicle]"))
    assert (joined[0].semantic == (SCENE > 0)).all()
    without = labelmerge.open_dataset("viper", root, target(tmp_path, "name: road", "name: car"))[0]
    assert {*without.semantic[SCENE == 1], *without.sets[SCENE == 1]} == {VOID}
    assert (labelmerge.open_dataset("viper", root, ids="native")[0].semantic == np.where(SCENE, 24, 3)).all()


@pytest.mark.parametrize("by_way_of", ["street", "viper"])
@pytest.mark.parametrize("dst", ["wd2eval", "cityscapes"])
def test_a_converted_folder_teaches_and_scores_as_its_source(tmp_path, by_way_of, dst):
    root = viper(tmp_path / "viper")
    folder = labelmerge.convert("viper", by_way_of, root, tmp_path / "out", workers=1).folder
    direct, onward = labelmerge.open_dataset("viper", root, dst)[0], labelmerge.open_dataset(folder, dst=dst)[0]
    assert (direct.semantic == onward.semantic).all()
    assert [bool(sample.frame.sets) for sample in (direct, onward)] == [dst == "wd2eval"] * 2


@pytest.mark.parametrize(("seen", "taught"), [(EGO, EGO), (CAR, VOID), (ROAD, VOID)])
def test_a_teacher_may_confirm_the_ego_vehicle_and_never_makes_it_a_car(tmp_path, seen, taught):
    viper(tmp_path / "viper")
    (recipe := tmp_path / "recipe.yaml").write_text("dst: wd2eval\nsources:\n  - {src: viper, root: viper}\n")
    save(tmp_path / "pred/train_train.png", np.array([ROAD, seen, CAR, CAR])[SCENE])
    labelmerge.complete(recipe, tmp_path / "out", pred=tmp_path / "pred", pred_labels="wd2eval", pred_ids="train")
    sample = labelmerge.open_dataset(recipe, split="train", completions=tmp_path / "out")[0]
    assert (sample.semantic == np.array([ROAD, taught, CAR, CAR])[SCENE]).all()


def test_in_a_sources_own_labels_a_predicted_ego_vehicle_is_right_on_the_bonnet(tmp_path):
    save(tmp_path / "pred/val_val.png", np.array([ROAD, EGO, CAR, CAR])[SCENE])
    ids = {"pred_labels": "wd2eval", "pred_ids": "train", "workers": 1}
    scores = labelmerge.evaluate(viper(tmp_path / "viper"), tmp_path / "pred", "semantic", src="viper", **ids)
    assert scores.as_json()["miou"] == 1


def test_the_audit_names_the_rule(tmp_path, cli):
    root = viper(tmp_path / "viper")
    cli("audit", "--src", "viper", "--dst", "wd2eval", "--root", root, "--json", tmp_path / "audit.json")
    flow = json.loads((tmp_path / "audit.json").read_text())["flow"]
    assert [row["pixels"] for row in flow if row["by"] == "ego rule"] == [2 * 7]


def test_real_bonnets_are_not_cars(real_data):
    front, side = labelmerge.open_dataset("shift", real_data / "more/shift", "wd2eval")
    assert (front.class_areas()[CAR], side.class_areas()[CAR]) == (18_127 - 17_698, 289)
    for folder in "carla-0.8-raw", "carla-13-tags-palette":
        for sample in labelmerge.open_dataset("carla-0.8", real_data / "more" / folder, "wd2eval"):
            assert (sample.semantic[-100:] == VOID).all()
