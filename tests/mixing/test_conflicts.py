import numpy as np
import pytest
import yaml
from PIL import Image

import labelmerge

LINES = """
name: lines
otherwise: unlabeled
labels:
  - {id: 0, name: road}
  - {id: 1, name: solid, means: roadmarking, from: {paint.yaml: [solid]}}
  - {id: 2, name: dashed, means: roadmarking, from: {paint.yaml: [dashed]}}
"""


@pytest.fixture
def write(example_data, tmp_path):
    def run(*sources, **top):
        specs = [{"src": source} if isinstance(source, str) else source for source in sources]
        specs = [{"root": str(example_data / spec["src"])} | spec for spec in specs]
        (path := tmp_path / "recipe.yaml").write_text(yaml.safe_dump({"dst": "wd2eval", **top, "sources": specs}))
        return path

    return run


@pytest.fixture
def own(tmp_path):
    """A dataset of one train frame, in which each label has a row of ten pixels."""

    def make(name, *labels):
        layout = {"masks": "{split}/{key}.png"}
        rows = [{"id": number, **label} for number, label in enumerate(labels)]
        policy = {"name": name, "layout": layout, "otherwise": "unlabeled", "labels": rows}
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(policy))
        (tmp_path / name / "train").mkdir(parents=True)
        Image.fromarray(np.arange(len(labels), dtype=np.uint8)[:, None].repeat(10, 1)).save(
            tmp_path / name / "train/a.png"
        )
        return {"src": f"{name}.yaml", "root": name}

    return make


def conflicts(path):
    return {(c.name, c.kind): c for c in labelmerge.plan_mix(path, images="none").conflicts}


def without_files(remedies):
    """Those that need nothing but their lines."""
    return [way for way in remedies if not {"relabels", "completions"} & yaml.safe_load(way).keys()]


def pasted(path, remedy):
    """Puts each line where its comment says."""
    recipe = yaml.safe_load(path.read_text())
    for line in remedy.splitlines():
        under = line.partition("# under ")[2].partition(";")[0]
        places = [source for source in recipe["sources"] if source["src"].removesuffix(".yaml") == under] or [recipe]
        places[0].update(yaml.safe_load(line))
    (changed := path.with_name("pasted.yaml")).write_text(yaml.safe_dump(recipe))
    return changed


def test_each_remedy_can_be_pasted_keeps_what_was_there_and_settles_its_conflicts(write):
    path = write(
        "mvd", {"src": "cityscapes", "ignore": "sky"}, fold={"bus": "van"}, stuff="bicycle", formats=["panoptic"]
    )
    plan = labelmerge.plan_mix(path, images="none")
    assert {kind: [way.partition(":")[0] for way in ways] for kind, ways in plan.remedies.items()} == {
        "hidden": ["completions", "formats", "fold", "ignore"],
        "crowd": ["stuff", "ignore"],
    }
    for kind, ways in plan.remedies.items():
        for way in without_files(ways):
            changed = pasted(path, way)
            assert kind not in {kind for _, kind in conflicts(changed)}
            recipe = yaml.safe_load(changed.read_text())
            assert "sky" in recipe["sources"][1]["ignore"]
            assert ("bus" in recipe["fold"], "bicycle" in recipe["stuff"], "panoptic" in recipe["formats"]) == (
                True,
            ) * 3


def test_the_cost_of_ignoring_and_names_that_need_quotes(write, own):
    fine = own("fine", {"name": "road"}, {"name": "roadmarking"}, {"name": "sky"}, {"name": "unlabeled"})
    plain = own("plain", {"name": "road: paved, #1", "means": "road", "holds": ["roadmarking"]})
    path = write(fine, plain)
    for conflict in conflicts(path)["roadmarking", "hidden"], labelmerge.audit(path, workers=1).conflicts[0]:
        assert conflict.remedies[-1].endswith("under plain; ignored train pixels go from about 20% to 40%")
        assert not conflicts(pasted(path, conflict.remedies[-1]))


def test_a_remedy_is_not_offered_once_applied(write, example_data):
    def offered(path):
        return {
            c.name: [way.partition(":")[0] for way in c.remedies] for c in labelmerge.audit(path, workers=1).conflicts
        }

    assert offered(write("wilddash", "cityscapes"))["van"] == ["relabels", "completions", "formats", "fold", "ignore"]
    relabelled = {"src": "cityscapes", "relabels": str(example_data.parents[1] / "remaps/examples")}
    assert offered(write("wilddash", relabelled, formats=["sets"])) == {
        "roadmarking": ["completions", "fold", "ignore"]
    }


@pytest.mark.parametrize(
    "sources", [("wilddash", {"src": "cityscapes", "splits": "val"}), ({"src": "wilddash", "count": 0}, "cityscapes")]
)
def test_a_source_with_only_val_frames_teaches_nothing(write, sources):
    assert not conflicts(write(*sources))
    assert not labelmerge.audit(write(*sources), workers=1).conflicts


def test_the_whole_of_a_split_class_is_a_conflict(cli, write, own, tmp_path):
    paint = own("paint", {"name": "solid", "means": "roadmarking"}, {"name": "dashed", "means": "roadmarking"})
    whole = own("whole", {"name": "marking", "means": "roadmarking"})
    (tmp_path / "lines.yaml").write_text(LINES)
    path = write(paint, whole, dst="lines.yaml")
    for found in conflicts(path).values(), labelmerge.audit(path, workers=1).conflicts:
        assert [(c.name, c.kind, c.labelled_by, c.culprits) for c in found] == [
            (name, "whole", ["paint"], {"whole": ["marking"]}) for name in ("solid", "dashed")
        ]
    assert "only within a wider label" in cli("mix", path, "--dry-run", "--images", "none").out
    for way in without_files(conflicts(path)["solid", "whole"].remedies):
        assert not conflicts(pasted(path, way))


def test_a_wide_label_is_a_conflict(write, own):
    wide = own("wide", {"name": "green", "means": "vegetation", "holds": ["terrain"], "wide": True})
    assert conflicts(write("cityscapes", wide))["terrain", "whole"].culprits == {"wide": ["green"]}


def test_what_a_detector_would_learn_as_background(write):
    path = write("mvd", "cityscapes", dst="wd2", formats=["instances", "sets"])
    found = conflicts(path)
    assert found["pole", "background"].culprits == {"cityscapes": ["pole"]}  # only crowds
    assert found["streetlight", "background"].culprits == {"cityscapes": []}  # under `static`
    assert ("bicyclist", "background") not in found  # they have boxes, as riders
    assert [way.partition(":")[0] for way in found["bicyclist", "hidden"].remedies] == [
        "relabels",
        "completions",
        "fold",
    ]
    [way] = labelmerge.plan_mix(path, images="none").remedies["background"]  # each lacks a class, so none can go
    assert "background" not in {kind for _, kind in conflicts(pasted(path, way))}
    path = write("cityscapes", "bdd100k", formats=["yolo-detect"])
    _, way = labelmerge.plan_mix(path, images="none").remedies["background"]
    assert way.startswith("count: 0  # under bdd100k; gives up its 2 train frames")
    assert not conflicts(pasted(path, way))
    assert not conflicts(write("mvd", "cityscapes", dst="wd2", formats=["semantic", "sets"]))
    assert ("roadmarking", "hidden") not in conflicts(write("mvd", "cityscapes", formats=["boxes"]))


def test_an_audit_names_only_sources_in_which_the_class_occurs(write, own):
    crowds = own("crowds", {"name": "car"}, {"name": "train", "means": "onrails"})
    audit = labelmerge.audit(write({"src": "cityscapes", "splits": "train"}, crowds), workers=1)
    present = {name for name in ("car", "onrails") if audit[name].by_source[0].instances}
    assert {c.name for c in audit.conflicts if c.kind == "crowd"} == present == {"car"}


def test_relabels_are_advised_only_where_they_could_help_and_none_were_given(cli, example_data, tmp_path):
    def summary(src, *more):
        given = "--src", src, "--dst", "wd2eval", "--root", example_data / src, "--split", "val", "--workers", 1
        return cli("convert", *given, "--out", tmp_path / f"{src}{len(more)}", *more).out

    (tmp_path / "none.json").write_text('{"annotations": [{"image_id": "ahornau_000000_000019", "segments_info": []}]}')
    assert "without --relabel: pickup, van" in summary("cityscapes")
    assert "--relabel" not in summary("cityscapes", "--relabel", tmp_path / "none.json")
    assert "--relabel" not in summary("camvid")  # it has no instances to name
