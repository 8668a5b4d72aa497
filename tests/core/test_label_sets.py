from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from labelmerge.core.label_sets import LabelSets
from labelmerge.policy import IdSpace, Projection


def classes_of(sets, target, route):
    [row] = sets.table(SimpleNamespace(routes=[route]))
    return set() if row == 255 else set(np.array(list(target.categories))[sets.matrix[row]])


@pytest.mark.parametrize("target", [IdSpace("wd2"), IdSpace("wd2eval"), IdSpace("wd2eval", "native")], ids=repr)
def test_every_label_has_a_row_however_relabels_narrow_it(target):
    projections = [Projection(name, target) for name in ("cityscapes", "mvd", "mvd-v2.0", "idd", "wilddash")]
    sets = LabelSets(projections)
    assert np.array_equal(sets.matrix[: len(target.categories)], np.eye(len(target.categories)))
    assert np.array_equal(sets.matrix, LabelSets(projections[::-1]).matrix)
    for projection in projections:
        for label in projection.source:
            members = projection.route(label.id).classes if label.thing else ()
            for lacks in (lacks for size in range(4) for lacks in combinations(members, size)):
                route = projection.route(label.id, lacks=frozenset(lacks))
                assert classes_of(sets, target, route) == route.candidates


def test_a_narrowed_set_without_a_row_gets_a_wider_one():
    projection = Projection("cityscapes", target := IdSpace("wd2"))
    road, narrowed = projection.route(7), projection.route(7, lacks=frozenset(["manhole"]))
    assert narrowed.candidates < road.candidates == classes_of(LabelSets([projection]), target, narrowed)
