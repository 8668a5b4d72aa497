"""After a change of the class list, the old folder still scores a perfect model of the new classes as perfect."""

import os
import re
from pathlib import Path

import pytest

import labelmerge
from tests.laws.exports import put
from tests.laws.test_onward import drawn_way, rows_of

ROUNDS = int(os.environ.get("LABELMERGE_LAW_ROUNDS", "1"))
EXAMPLES = Path(__file__).parents[2] / "examples/data"


def own(*labels):
    return {"dst": {"name": "own", "over": "street", "otherwise": "unlabeled", "labels": rows_of(labels)}}


def class_scores(tmp_path, source, old, new, task="semantic"):
    """Scores the source in the new classes, as a prediction, against the folder that has the old ones."""
    for name, target in ("old", old), ("new", new):
        if isinstance(dst := target["dst"], dict):
            put(tmp_path / f"{name}.yaml", dst | {"name": name})
            dst = str(tmp_path / f"{name}.yaml")
        sources = [{"src": source, "root": str(EXAMPLES / source), "splits": ["val"]}]
        recipe = target | {"dst": dst, "formats": [task], "sources": sources}
        labelmerge.mix(recipe, tmp_path / name, images="none", workers=1)
    result = labelmerge.evaluate(tmp_path / "old", tmp_path / "new", task, dst=dst, workers=1)
    scores = {one.name: one.ap if task == "boxes" else one.iou for one in result.scores.classes}
    return {name: score for name, score in scores.items() if score is not None}


@pytest.mark.parametrize(
    ("old", "merged"),
    [({"dst": "cityscapes"}, {"name": "vehicle"}), (own("road", "car"), {"name": "vehicle", "holds": ["bus", "car"]})],
)
def test_a_class_that_merges_old_ones_is_scored(tmp_path, old, merged):
    assert class_scores(tmp_path, "cityscapes", old, own("road", merged)) == {"road": 1, "vehicle": 1}


@pytest.mark.parametrize("task", ["semantic", "boxes"])
@pytest.mark.parametrize("seed", range(12 * ROUNDS))
def test_a_perfect_model_scores_perfectly_on_a_folder_of_other_classes(tmp_path, seed, task):
    old, new = drawn_way(seed, detours=1)
    source = ("cityscapes", "idd", "wilddash")[seed % 3]
    try:
        scores = class_scores(tmp_path, source, old, {"dst": new["dst"]}, task)
    except labelmerge.UsageError as error:
        if not re.search("also holds|there is no box AP", str(error)):
            raise
    else:
        assert scores == pytest.approx(dict.fromkeys(scores, 1))


def test_a_class_that_holds_what_the_new_list_drops_is_refused(tmp_path):
    old = own("road", {"name": "car", "holds": ["truck", "bus"]})
    with pytest.raises(labelmerge.UsageError, match="its car also holds cityscapes's truck"):
        class_scores(tmp_path, "cityscapes", old, own("road", "car"))
    assert class_scores(tmp_path / "hidden", "cityscapes", old, own("car", "truck", "bus")) == {"car": 1}
