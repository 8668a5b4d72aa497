import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import integers
from scipy import ndimage

import labelmerge
from labelmerge.core.frame import Frame, FrameRef, Segment
from labelmerge.masks import Runs
from labelmerge.masks.contacts import connected_regions, cut_at_columns, find_contacts
from labelmerge.policy import IdSpace, Projection
from labelmerge.transforms.project import project
from labelmerge.transforms.splits import split_resolver

MVD = {".": "road", "s": "sidewalk", "t": "terrain", "-": "general", "#": "car"}
MVD |= {"c": "curb", "b": "bike-lane", "m": "manhole", "r": "rail-track", "z": "crosswalk-zebra"}
WD2 = {"road": ".", "sidewalk": "s", "terrain": "t", "roadmarking": "-", "car": "#", "unlabeled": "?"}
WD2 |= {"curb": "c", "bikelane": "b", "manhole": "m", "railtrack": "r", "crosswalkzebra": "z"}
WD2 |= {"curbterrain": "C", "bikelanesidewalk": "B", "manholesidewalk": "M", "tramtrack": "R"}


def resolved(picture, src="mvd", names=MVD, mode="context"):
    """Capitals in the result are the new halves of the splits."""
    projection = Projection(src, IdSpace("wd2", "native"))
    labels = np.array([[projection.source[names[letter]].id for letter in row] for row in picture.split()])
    runs, values = Runs.from_array(labels).index()
    frame = Frame(FrameRef("k", "val", {}), runs, tuple(Segment(int(value)) for value in values))
    frame = project((split_resolver(projection, mode) or (lambda frame: frame))(frame), projection)
    mask = frame.runs.to_array(frame.semantic_table)
    return " ".join("".join(WD2[projection.target.labels[value].name] for value in row) for row in mask)


@pytest.mark.parametrize(
    "expected",
    [
        pytest.param("sssttt cccCCC cccCCC ......", id="one curb, two surfaces"),
        pytest.param("..cs ..cs .Ctt .Ctt", id="along the road"),
        pytest.param("tt##tt CCCCCC ......", id="behind a car"),
        pytest.param("...... cccccc ......", id="nothing decides"),
        pytest.param("sssss sMsss sssss ..... ..m.. .....", id="each manhole by itself"),
        pytest.param("ss... smm.. .mm.. .....", id="the longer border"),
        pytest.param(
            "s......... ---------- s---mm---- ---------- ..........", id="in a line that ends at the sidewalk"
        ),
        pytest.param("szzzzzzs szzmmzzs szzzzzzs", id="in a crossing between sidewalks"),
        pytest.param(".cBBs .cBBs", id="lane behind the curb"),
        pytest.param("..-bbs ..-bbc ..-bbc", id="lane beyond a line"),
        pytest.param(".RR.trrt .RR.trrt .RR..rr.", id="tram, and railway with a crossing"),
    ],
)
def test_neighbours_decide(expected):
    assert resolved(expected.lower()) == expected


def test_a_fallback_never_decides():
    names = {"t": "non-drivable fallback", "c": "curb", ".": "road"}
    assert resolved("tt cc ..", "idd", names) == "tt cc .."


def test_the_other_modes():
    assert resolved("tt cc ..", mode="default") == "tt cc .."
    assert resolved("tt cc ..", mode="ignore") == "tt ?? .."
    assert split_resolver(Projection("mvd", IdSpace("mvd")), "ignore") is None
    assert split_resolver(Projection("cityscapes", IdSpace("wd2")), "context") is None


def test_a_far_neighbour_does_not_decide():
    row = resolved(f"t{'.' * 199} {'c' * 200}").split()[1]
    assert row == "C" * 65 + "c" * 135


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=integers(0, 2)), integers(1, 5))
def test_contacts_and_regions_equal_the_dense_ones(mask, step):
    chosen = np.array([False, True, False])
    runs = cut_at_columns(Runs.from_array(mask), chosen, step)
    assert np.array_equal(runs.to_array(), mask)
    assert np.diff(runs.ends, prepend=0)[runs.values == 1].max(initial=0) <= step
    contacts = find_contacts(runs, chosen)
    pairs = [(mask[1:], mask[:-1]), (mask[:-1], mask[1:]), (mask[:, 1:], mask[:, :-1]), (mask[:, :-1], mask[:, 1:])]
    assert contacts.length[runs.values[contacts.other] == 2].sum() == sum(((a == 1) & (b == 2)).sum() for a, b in pairs)
    regions = connected_regions(contacts.where(runs.values[contacts.other] == 1), len(runs.values))
    assert len(set(regions[runs.values == 1])) == ndimage.label(mask == 1)[1]


def test_the_real_mapillary_frame(real_data):
    """In its photograph, one manhole lies in the sidewalk at the right edge, and four in the road or its crossing."""
    sample = labelmerge.open_dataset("mvd", real_data / "mapillary", dst="wd2", ids="native")[0]
    [in_sidewalk] = [segment for segment in sample.segments if segment["category_id"] == 77]
    assert in_sidewalk["bbox"][0] > 3000
    assert sum(segment["category_id"] == 41 for segment in sample.segments) == 4
