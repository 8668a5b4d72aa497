import shutil
from collections import Counter

import pytest

from labelmerge.errors import DataError, UsageError
from labelmerge.sources.vedai_annotations import read_annotations

MASTER_ROW = "00000003 30.0 15.0 0.25 10 50 50 10 10 10 20 20 011 0 5"
IMAGE_ROW = "30.0 15.0 0.25 11 0 5 10 50 50 10 10 10 20 20"


def dataset(root, size=1024, **files):
    folder = root / f"Annotations{size}"
    folder.mkdir()
    for name, text in files.items():
        (folder / f"{name.lstrip('_')}.txt").write_bytes(text.encode())
    return root


@pytest.mark.parametrize(
    "files",
    [
        {"annotation1024": MASTER_ROW},
        {"_00000003": IMAGE_ROW},
        {"annotation1024": MASTER_ROW, "_00000003": IMAGE_ROW},
        {"annotation1024": "\ufeff" + MASTER_ROW.replace(" ", " \t") + "\r\n\r\n"},
    ],
)
def test_both_column_orders_give_the_same_vehicle(tmp_path, files):
    annotations = read_annotations(dataset(tmp_path, **files))
    ((class_id, box),) = annotations.vehicles[3]
    assert (class_id, box.centre, box.heading, box.contained, box.occluded) == (11, (30, 15), 0.25, False, True)
    assert box.corners == ((10, 10), (50, 10), (50, 20), (10, 20))
    assert not annotations.notes


def test_the_master_file_wins_and_the_conflict_is_reported(tmp_path):
    root = dataset(tmp_path, annotation1024=MASTER_ROW, _00000003=IMAGE_ROW.replace(" 11 ", " 1 "))
    annotations = read_annotations(root)
    assert annotations.vehicles[3][0].class_id == 11
    assert "differs from it: 3." in annotations.notes[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"annotation1024": IMAGE_ROW}, "line 1: 14 fields"),
        ({"_00000003": "0 0.5 0.5 0.1 0.1 0.9"}, "6 fields"),
        ({"_00000003": "0 0.5 0.5 0.1 0.1"}, "no labels"),
        ({"annotation1024": MASTER_ROW.replace("0.25", "nan")}, "expected numbers"),
        ({"_00000003": "30 15 0 1 1 0 10 10 50 10 50 20 10 20"}, "All four x"),
        ({"_00000003": "2030 15 0 1 1 0 2010 2050 2050 2010 10 10 20 20"}, "far outside a 1024 image"),
        ({"_00000003": "30 15 0 1 1 0 10 50 11 52 10 10 20 21"}, "twisted"),
        ({"_00000003": IMAGE_ROW, "fold01test": ""}, "fold01test.txt: is empty"),
        ({"_00000003": IMAGE_ROW, "fold01": "3", "fold01test": "3"}, "also tests on: 3"),
    ],
)
def test_bad_files_are_refused(tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        read_annotations(dataset(tmp_path, **files))


def test_the_root_may_be_the_annotation_folder_or_the_master_file(example_data):
    whole = read_annotations(example_data / "vedai")
    for root in ("Annotations512", "Annotations512/annotation512.txt"):
        assert read_annotations(example_data / "vedai" / root) == whole
    with pytest.raises(UsageError, match="Choose from: 1, 2, 3"):
        whole.fold(4)


def test_the_real_files_give_the_published_counts(real_data):
    annotations = read_annotations(real_data / "vedai")
    vehicles = [one for own in annotations.vehicles.values() for one in own]
    counts = {1: 1377, 2: 307, 4: 190, 5: 397, 7: 4, 8: 3, 9: 101, 10: 204, 11: 955, 23: 171, 31: 48}
    assert Counter(one.class_id for one in vehicles) == counts
    flags = {(True, False): 3398, (True, True): 306, (False, True): 50, (False, False): 3}
    assert Counter((one.box.contained, one.box.occluded) for one in vehicles) == flags
    assert [(len(fold.train), len(fold.test)) for fold in annotations.folds.values()] == [(1089, 121)] * 10
    assert (annotations.boxless, annotations.conflicts) == ([341, 365, 369, 411], [27])


def test_halving_gives_the_official_512_corners(real_data, tmp_path):
    shutil.copy(real_data / "vedai/Annotations1024/annotation1024.txt", tmp_path)
    halved, official = read_annotations(tmp_path, 512), read_annotations(real_data / "vedai", 512)
    differing = [
        image
        for image, own in official.vehicles.items()
        if sorted(one.box.corners for one in own) != sorted(one.box.corners for one in halved.vehicles[image])
    ]
    assert differing == [55]  # by one pixel, in the official files
    assert 688 not in official.folds[2].test  # the 512 master file lacks it, and it is no empty scene
