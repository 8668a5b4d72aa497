import numpy as np
import pytest

from labelmerge import PanopticScorer, evaluate
from tests.submissions import (
    CAR,
    CATEGORIES,
    PERSON,
    ROAD,
    SIDEWALK,
    SKY,
    TRUCK,
    cityscapes_pq,
    crowd,
    random_pair,
    segments_info,
    write_panoptic,
)


def exactly(value):
    return pytest.approx(value, abs=1e-9, rel=0)


def written(folder, truth, pred, categories=CATEGORIES):
    return write_panoptic(folder / "gt.json", truth, categories), write_panoptic(folder / "pred.json", pred, categories)


def generated(seed, frames=30):
    random = np.random.default_rng(seed)
    return zip(*(random_pair(random) for _ in range(frames)), strict=True)


def assert_equal_to_peers(gt, pred):
    ours, (counts, mean) = evaluate(gt, pred).scores, cityscapes_pq(gt, pred)
    hotcoco = pytest.importorskip("hotcoco.panoptic").pq_compute(gt, pred)
    for name, things, quality in ("All", None, ours), ("Things", True, ours.things), ("Stuff", False, ours.stuff):
        for peer in mean(things), hotcoco[name]:
            assert {key: getattr(quality, key) for key in peer} == exactly(peer)
    for row in ours.classes:
        assert (row.tp, row.fp, row.fn) == (counts[row.id].tp, counts[row.id].fp, counts[row.id].fn)
        if row.pq is not None:
            assert [row.pq, row.sq, row.rq] == exactly([hotcoco["per_class"][row.id][k] for k in ("pq", "sq", "rq")])


@pytest.mark.parametrize(("seed", "frames"), [(0, 3), (1, 30), (2, 140)])
def test_generated_cases_equal_the_peers(tmp_path, seed, frames):
    assert_equal_to_peers(*written(tmp_path, *generated(seed, frames)))


def test_real_frames_equal_the_peers(real_data, tmp_path):
    import json

    sides = {
        "gt": ("cityscapes_panoptic/cityscapes_panoptic_val.json", "cityscapes_panoptic/cityscapes_panoptic_val"),
        "pred": ("predictions/cityscapes_panoptic/predition_coco.json", "predictions/cityscapes_panoptic/pre"),
    }
    for side, (index, masks) in sides.items():
        document = json.loads((real_data / index).read_text())
        for name, field in ("annotations", "image_id"), ("images", "id"):
            document[name] = [entry | {field: number} for number, entry in enumerate(document[name][:2])]
        (tmp_path / f"{side}.json").write_text(json.dumps(document))
        (tmp_path / side).symlink_to(real_data / masks)
    assert_equal_to_peers(tmp_path / "gt.json", tmp_path / "pred.json")


def test_noise_is_scored_as_arrays_and_equals_the_peers(tmp_path):
    random = np.random.default_rng(5)
    ids, labels = np.array([0, 70000, 3, 500]), {70000: CAR, 500: ROAD, 3: PERSON}
    truth = ids[random.integers(4, size=(90, 120))]
    pred = np.where(random.random(truth.shape) < 0.3, ids[random.integers(4, size=truth.shape)], truth)
    files = written(tmp_path, [(truth, labels)], [(pred, labels)])
    assert_equal_to_peers(*files)
    scorer, segments = PanopticScorer("cityscapes", ids="native"), segments_info((truth, labels))
    scorer.update(pred=pred, pred_segments=segments, gt=truth, gt_segments=segments)
    assert 0 < scorer.compute().pq == exactly(evaluate(*files).score)


def test_many_segments_take_the_sparse_table(tmp_path):
    ids = np.arange(1, 801).repeat(3)
    truth, pred = (ids, dict.fromkeys(range(1, 801), CAR)), (np.roll(ids, 1), dict.fromkeys(range(1, 801), CAR))
    car = evaluate(*written(tmp_path, [truth], [pred])).scores.classes[4]
    assert (car.tp, car.fp, car.fn) == (0, 800, 800)  # each IoU is exactly a half, which is no match
    assert evaluate(tmp_path / "gt.json", tmp_path / "gt.json").score == 1


def test_an_empty_group_is_not_available(tmp_path):
    scores = evaluate(*written(tmp_path, [([1, 1, 1, 1], {1: ROAD})], [([1, 1, 1, 0], {1: ROAD})])).scores
    assert (scores.pq, scores.stuff.pq, scores.things.pq, scores.things.n) == (0.75, 0.75, None, 0)


def test_supercategories_are_matched_afresh(tmp_path):
    truth = [1, 1, 2, 2, 3, 3, 4, 4], {1: ROAD, 2: SIDEWALK, 3: CAR, 4: CAR}
    pred = [1, 1, 1, 1, 3, 3, 4, 4], {1: SIDEWALK, 3: TRUCK, 4: TRUCK}
    scores = evaluate(*written(tmp_path, [truth], [pred])).scores
    assert (scores.pq, scores.supercategories.pq) == (0, 1)
    assert {row.name: row.tp for row in scores.supercategories.classes if row.tp} == {"flat": 1, "vehicle": 2}


def test_supercategories_equal_the_peer_on_renamed_files(tmp_path):
    group = {ROAD: ROAD, SIDEWALK: ROAD, SKY: SKY, PERSON: PERSON, CAR: CAR, TRUCK: CAR}

    def renamed(frame):
        ids, segments = frame[0].copy(), {}
        for id, what in frame[1].items():
            category, is_crowd = what if isinstance(what, tuple) else (what, 0)
            new = group[category] if is_crowd or category < PERSON else id
            ids[frame[0] == id], segments[new] = new, (group[category], is_crowd)
        return ids, segments

    truth, pred = generated(3)
    ours = evaluate(*written(tmp_path, truth, pred)).scores.supercategories
    _, mean = cityscapes_pq(*written(tmp_path / "renamed", map(renamed, truth), map(renamed, pred)))
    assert {key: getattr(ours, key) for key in mean()} == exactly(mean())


def negative(folder, truth, pred, **options):
    (folder / "hazards.csv").write_text("frame,negative\n" + "".join(f"frame{n},yes\n" for n in range(len(truth))))
    return evaluate(*written(folder, truth, pred), hazards=folder / "hazards.csv", **options).negative


def test_negative_frames_reward_void_and_the_truth_and_nothing_else(tmp_path):
    truth, _ = generated(4)
    truth = [(ids, {id: SIDEWALK if c == SKY else c for id, c in segments.items()}) for ids, segments in truth]
    void = negative(tmp_path, truth, [(0 * ids, {}) for ids, _ in truth])
    assert (void.scores.pq, void.ordinary.pq) == (1, 0)
    assert negative(tmp_path, truth, truth).scores.pq == 1
    assert negative(tmp_path, truth, [(0 * ids + 1, {1: SKY}) for ids, _ in truth]).scores.pq == 0


def test_a_negative_frame_by_hand(tmp_path):
    truth = [1, 1, 1, 1, 2, 2, 2, 2, 0, 0, 0, 0, 3, 3], {1: CAR, 2: ROAD, 3: crowd(PERSON)}
    pred = [1, 1, 1, 5, 5, 2, 0, 0, 0, 0, 0, 4, 0, 0], {1: CAR, 5: TRUCK, 2: ROAD, 4: PERSON}

    def classes(**options):
        rows = negative(tmp_path, [truth], [pred], **options).scores.classes
        return {row.name: row.pq for row in rows if row.pq is not None}

    # The truck's pixel on the car joins the car. Void joins the road, and makes an unlabeled segment.
    assert classes() == {"car": 1, "road": 0.75, "unlabeled": 0.75, "truck": 0, "person": 0}
    assert classes(void_whole_intruders=True) == {"car": 1, "road": 1, "unlabeled": 0.75, "person": 0}
