import pickle

import numpy as np
import pytest

from labelmerge import DataError, PanopticScorer, SemanticScorer, UsageError
from tests.submissions import cityscapes_pq, random_pair, segments_info, write_panoptic


@pytest.mark.parametrize(("dtype", "ignore"), [(np.uint8, None), (np.int64, None), (np.int64, -100), (np.int16, 5)])
def test_semantic_scorers_add_up(dtype, ignore):
    truth, pred = np.random.default_rng(0).integers(6, size=(2, 4, 9, 50))
    expected = np.zeros((6, 6), int)
    np.add.at(expected, (truth, pred), 1)
    truth, pred = (np.where(mask == 5, ignore or 255, mask).astype(dtype) for mask in (truth, pred))
    scorers = [SemanticScorer(5, ignore=ignore) for _ in range(2)]
    scorers[0].update(gt=truth[0], pred=pred[0])
    scorers[1].update(gt=truth[1:], pred=pred[1:])
    scores = sum(pickle.loads(pickle.dumps(scorers))).compute()
    right = expected.diagonal()[:5]
    assert scores.confusion == expected.tolist()
    assert scores.miou == pytest.approx((right / (expected[:5].sum(1) + expected[:5, :5].sum(0) - right)).mean())
    scorers[0].reset()
    assert scorers[0].compute().miou is None


def test_a_finer_prediction_is_folded():
    scorer = SemanticScorer("cityscapes", ids="native", dst="wd2eval")
    scorer.update(gt=np.array([7, 7, 26, 26]), pred=np.array([0, 25, 13, 22]))  # road, marking, car, van
    assert (scorer.compute().miou, scorer.compute().n) == (1, 2)


def test_negative_frames_are_kept_apart():
    scorer = SemanticScorer("cityscapes")
    scorer.update(gt=np.array([0, 1]), pred=np.array([255, 255]), negative=True)
    assert (scorer.compute().miou, scorer.compute(negative=True).miou) == (None, 1)


@pytest.mark.parametrize(
    ("pred", "message"),
    [
        ([0, 19], "pred has the id 19"),
        ([0, -1], "id -1"),
        ([0, 256], "id 256"),
        ([0.0, 1.0], "integers"),
        ([0], "shape"),
    ],
)
def test_bad_arrays_count_for_nothing(pred, message):
    scorer = SemanticScorer("cityscapes")
    with pytest.raises(DataError, match=message):
        scorer.update(gt=np.array([0, 1]), pred=np.array(pred))
    assert not scorer.counts.any()


def test_other_classes_do_not_add_up():
    with pytest.raises(UsageError, match="same classes"):
        SemanticScorer("cityscapes") + SemanticScorer(19)


def test_panoptic_scorers_equal_cityscapes_scripts(tmp_path):
    random = np.random.default_rng(5)
    pairs = [random_pair(random) for _ in range(20)]
    scorers = [PanopticScorer("cityscapes", ids="native") for _ in range(3)]
    for number, (truth, pred) in enumerate(pairs):
        sides = {
            "gt": truth[0],
            "gt_segments": segments_info(truth),
            "pred": pred[0],
            "pred_segments": segments_info(pred),
        }
        scorers[number % 3].update(**sides)
    files = (write_panoptic(tmp_path / f"{side}.json", [pair[side] for pair in pairs]) for side in (0, 1))
    expected, scores = cityscapes_pq(*files)[1](), sum(scorers).compute()
    assert {key: getattr(scores, key) for key in expected} == pytest.approx(expected, abs=1e-9)


def test_tensors_and_all_reduce(tmp_path):
    torch = pytest.importorskip("torch")
    scorer = PanopticScorer(["road", "car"], things=[1])
    ids, segments = torch.tensor([[-1, 1, 1, 2]]), [{"id": 1, "label_id": 0}, {"id": 2, "label_id": 1}]
    scorer.update(gt=ids, gt_segments=segments, pred=ids, pred_segments=segments)
    assert scorer.all_reduce().compute().things.pq == 1
    store = torch.distributed.FileStore(str(tmp_path / "store"), 1)
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        assert scorer.all_reduce().compute() == scorer.compute()
    finally:
        torch.distributed.destroy_process_group()
