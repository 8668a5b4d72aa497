"""No other tool scores negative frames, so the rule is written out here once more, pixel by pixel."""

from collections import defaultdict

import numpy as np
import pytest

from labelmerge import evaluate
from tests.submissions import PERSON, random_pair, write_panoptic

UNLABELED = None


def one_segment_each(frame):
    """A valid frame: one segment per stuff class and per crowd. Returns ids, classes and the crowds' ids."""
    ids, classes, crowds = frame[0].copy(), {}, set()
    for id, what in frame[1].items():
        category, is_crowd = what if isinstance(what, tuple) else (what, 0)
        new = category if is_crowd or category < PERSON else id
        ids[frame[0] == id], classes[new] = new, category
        crowds |= {new} if is_crowd else set()
    return ids, classes, crowds


def matches(truth, classes, crowds, pred, guesses):
    pairs = ((t, p) for t in classes.keys() - crowds for p in guesses if classes[t] == guesses[p])
    ious = {(t, p): ((truth == t) & (pred == p)).sum() / max(((truth == t) | (pred == p)).sum(), 1) for t, p in pairs}
    return {t: (p, iou) for (t, p), iou in ious.items() if iou > 0.5}


def count_by_pixels(truth, classes, crowds, pred, guesses, whole_intruders, counts):
    classes, guesses, pred = classes | {0: UNLABELED}, dict(guesses), pred.copy()
    found = {t: p for t, (p, _) in matches(truth, classes, crowds, pred, guesses).items()}
    things = {t: p for t, p in found.items() if classes[t] >= PERSON}
    intruding = np.zeros(pred.shape, bool)
    for t, p in things.items():
        intruding |= (truth == t) & (pred != p)
    if whole_intruders:
        intruding |= np.isin(pred, list(set(pred[intruding]) - set(things.values())))
    pred[intruding] = 0
    void = pred == 0
    for t, category in classes.items():
        stuff = (p for p, guess in guesses.items() if guess == category and t and category < PERSON)
        home = found.get(t) or next(stuff, -1 - t)
        pred[void & (truth == t)], guesses[home] = home, category

    final = matches(truth, classes, crowds, pred, guesses)
    for t in set(truth.flat) - crowds:
        counts[classes[t]] += (1, 0, 0, final[t][1]) if t in final else (0, 0, 1, 0)
    for p in set(pred.flat) - {p for p, _ in final.values()}:
        on_crowd = np.isin(truth[pred == p], [t for t in crowds if classes[t] == guesses[p]])
        counts[guesses[p]] += (0, on_crowd.mean() <= 0.5, 0, 0)


@pytest.mark.parametrize("whole_intruders", [False, True])
def test_the_overlap_table_gives_what_the_pixels_give(tmp_path, whole_intruders):
    random, counts, sides = np.random.default_rng(7), defaultdict(lambda: np.zeros(4)), ([], [])
    for _ in range(150):
        (truth, classes, crowds), (pred, guesses, _) = map(one_segment_each, random_pair(random))
        count_by_pixels(truth, classes, crowds, pred, guesses, whole_intruders, counts)
        sides[0].append((truth, {id: (category, int(id in crowds)) for id, category in classes.items()}))
        sides[1].append((pred, guesses))
    (table := tmp_path / "hazards.csv").write_text("frame,negative\n" + "".join(f"frame{n},yes\n" for n in range(150)))
    files = write_panoptic(tmp_path / "gt.json", sides[0]), write_panoptic(tmp_path / "pred.json", sides[1])
    ours = evaluate(*files, hazards=table, void_whole_intruders=whole_intruders).negative.scores
    assert {row.id for row in ours.classes} == counts.keys()
    for row in ours.classes:
        assert [row.tp, row.fp, row.fn, row.sq * row.tp] == pytest.approx(counts[row.id], abs=1e-9)
