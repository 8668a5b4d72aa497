import numpy as np
import pytest
from scipy import stats

from labelmerge.scoring.statistics import bootstrap, compare, holm


def ratios(values):
    """One class, whose score is the mean of `values`."""
    return np.stack([values, np.ones(len(values))], -1)[:, None]


def test_the_interval_is_scipys():
    values = np.random.default_rng(0).beta(2, 5, 60)
    theirs = stats.bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    assert bootstrap(ratios(values), ["a"], 10_000).score == pytest.approx(tuple(theirs), abs=0.002)


def test_a_small_comparison_is_scipys_exact_permutation_test():
    first, second = np.random.default_rng(1).random((2, 8))
    theirs = stats.permutation_test([first, second], lambda a, b: (a - b).mean(), permutation_type="samples")
    ours = compare(ratios(first), ratios(second), ["a"], 1000)
    assert (ours.difference, ours.p) == pytest.approx((theirs.statistic, theirs.pvalue))


def test_pairing_finds_a_small_steady_gain_and_seldom_a_false_one():
    random = np.random.default_rng(2)
    hardness = random.random(80)

    def model(gain):
        return ratios(hardness + gain + random.normal(0, 0.02, 80))

    better = compare(model(0.02), model(0), ["a"], 1000)
    assert better.real
    assert 0 < better.interval[0] < 0.02 < better.interval[1] < 0.04
    assert sum(compare(model(0), model(0), ["a"], 200).real for _ in range(200)) in range(3, 19)
    same = compare(ratios(hardness), ratios(hardness), ["a"], 1000)
    assert (same.difference, same.p, same.real) == (0, 1, False)


def test_holm():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03])) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)
