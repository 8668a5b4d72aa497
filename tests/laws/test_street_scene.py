"""A detector is taught each thing as its target wants it, or is warned. A perfect detector scores 100."""

import pytest

import labelmerge
from labelmerge.policy import IdSpace, Projection
from tests.laws.exports import put
from tests.laws.street_scene import TARGETS, perfect_detections, read_written, recipe_for, write_export, write_sources


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return write_sources(tmp_path_factory.mktemp("sources"))


@pytest.fixture(scope="module", params=TARGETS)
def mixed(request, sources, tmp_path_factory):
    """Mixes every source with the team's own export, which has the target's classes and so can be contradicted."""
    folder, target = tmp_path_factory.mktemp("mix"), TARGETS[request.param]
    own = write_export(folder, "team", target.classes, target.keys, len(sources))
    recipe = recipe_for(folder, request.param, [own, *sources.values()])
    return target, labelmerge.mix(recipe, folder / "out", images="none", workers=1)


def box_scores(folder, found, source):
    """Returns the AP of each class that is scored on a source's frame."""
    try:
        scores = labelmerge.evaluate(folder, found, task="boxes", split=f"train-{source}", workers=1).scores
    except labelmerge.UsageError as error:
        if "there is no box AP" in str(error):
            return {}
        raise
    return {one.name: one.ap for one in scores.classes if one.ap is not None}


def test_each_thing_has_its_class_or_is_ignored_or_is_a_conflict(mixed, sources):
    target, result = mixed
    faults = []
    for source in "team", *sources:
        written = read_written(result.folder, source)
        conflicts = [one for one in result.conflicts if source in one.culprits]
        warned = {target.fold.get(one.name, one.name) for one in conflicts}
        hosts = {name for one in conflicts for name, culprits in one.taught_as.items() if source in culprits}
        for name, thing in sorted(target.wanted - written.objects):
            if name not in warned and not written.ignores(name, thing):
                faults.append(f"{source}: the {thing} is no {name}")
        for name, thing in sorted(written.objects - target.wanted):
            if name not in warned | hosts:
                faults.append(f"{source}: the {thing} is a {name}")
    assert not faults, "\n".join(faults)


def test_the_teams_own_export_is_taken_as_it_is(mixed):
    target, result = mixed
    assert read_written(result.folder, "team").objects == target.wanted
    assert not [one.summary for one in result.conflicts if "team" in one.culprits and one.kind != "parts"]


def test_a_perfect_model_scores_100_in_every_class_that_is_scored(mixed, sources, tmp_path):
    target, result = mixed
    faults = []
    for source in "team", *sources:
        put(tmp_path / "found.json", perfect_detections(target, read_written(result.folder, source).image_id))
        scores = box_scores(result.folder, tmp_path / "found.json", source)
        faults += [f"{source}: {name} has {ap:.2f}" for name, ap in scores.items() if ap != 1]
        if source == "team":
            assert set(scores) == {name for name, _ in target.wanted}
    assert not faults, "\n".join(faults)


def test_a_label_and_a_class_of_one_group_meet(tmp_path):
    keys = {"cyclist": {"means": "bicyclist", "mostly": ["bicyclist", "bicycle"]}}
    target = TARGETS["waymo-three"]
    own = write_export(tmp_path, "own", target.classes, keys, 0)
    result = labelmerge.mix(recipe_for(tmp_path, "waymo-three", [own]), tmp_path / "out", images="none", workers=1)
    assert (read_written(result.folder, "own").objects, result.conflicts) == (target.wanted, [])


def test_a_group_is_no_class_of_a_target_that_names_its_main_members(tmp_path):
    labels = [{"id": number, "name": name} for number, name in enumerate(["vehicle", "car"])]
    policy = {"over": "street", "otherwise": "unlabeled"}
    put(tmp_path / "own.yaml", policy | {"name": "own", "labels": labels[:1]})
    put(tmp_path / "target.yaml", policy | {"name": "target", "labels": labels})
    route = Projection(tmp_path / "own.yaml", IdSpace(tmp_path / "target.yaml")).route(0)
    assert (route.category, route.candidates) == (None, {0, 1})
