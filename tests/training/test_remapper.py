import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from labelmerge import DataError, Remapper, UsageError

# Cityscapes' road, car, unlabeled, ego vehicle, guard rail and static.
NATIVE = np.array([[7, 26, 0], [1, 14, 4]], np.uint8)
TRAIN = [[0, 13, 255], [19, 20, 255]]


@pytest.fixture(scope="module")
def remap():
    return Remapper("cityscapes", "wd2eval")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "int32", "int64", ">u2"])
def test_an_array_keeps_its_dtype_and_is_untouched(remap, dtype):
    array = NATIVE.astype(dtype)
    mapped = remap(array)
    assert (mapped.tolist(), mapped.dtype) == (TRAIN, array.dtype)
    assert array.tolist() == NATIVE.tolist()


def test_batches_views_and_empty_arrays(remap):
    batch = np.stack([NATIVE, NATIVE[::-1]])[:, None]
    assert remap(batch).tolist() == [[TRAIN], [TRAIN[::-1]]]
    assert remap(NATIVE.T).T.tolist() == TRAIN
    assert remap(NATIVE[:, ::2]).tolist() == [row[::2] for row in TRAIN]
    assert remap(NATIVE[:0]).shape == (0, 3)


@pytest.mark.parametrize("mode", ["L", "P", "I", "RGB", "LA"])
def test_a_pil_image_gives_a_grey_one(remap, mode):
    mapped = remap(Image.fromarray(NATIVE).convert(mode))
    assert (mapped.mode, np.asarray(mapped).tolist()) == ("L", TRAIN)


def test_a_pil_image_with_a_palette_of_greys_is_read_by_its_levels(remap):
    image = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    image.putpalette([26] * 3 + [7] * 3 + [23] * 3)
    assert np.asarray(remap(image)).tolist() == [[13, 0, 10]]


def test_255_is_void_beside_a_value_that_is_no_train_id(remap, tmp_path):
    mask = np.array([[7, 26, 255]], np.uint8)
    Image.fromarray(mask).save(tmp_path / "a.png")
    assert remap(mask).tolist() == remap.read(tmp_path / "a.png").tolist() == [[0, 13, 255]]


def test_colour_and_float_masks_are_refused(remap):
    with pytest.raises(DataError, match="three different channels"):
        remap(Image.fromarray(np.dstack([NATIVE, NATIVE, NATIVE + 1])))
    with pytest.raises(DataError, match="integers"):
        remap(NATIVE / 1)


@pytest.mark.parametrize("value", [34, 255, 263, -1, -27])
def test_an_unknown_value_raises(remap, value):
    with pytest.raises(ValueError, match=f"the value {value} is not among cityscapes's native ids"):
        remap(np.array([7] * 100 + [value]))


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_tensors(remap, dtype):
    torch = pytest.importorskip("torch")
    batch = torch.from_numpy(np.stack([NATIVE] * 2).astype(dtype))
    # The second is what runs on a GPU.
    for mapping in remap, remap._map_on_device:
        mapped = mapping(batch)
        assert (mapped.tolist(), mapped.dtype) == ([TRAIN] * 2, batch.dtype)
        assert batch[0].tolist() == NATIVE.tolist()
        for value in (34, 200) if dtype == "uint8" else (-1, -28, 34, 1000):
            with pytest.raises(DataError, match=f"the value {value} "):
                mapping(torch.tensor([7, value], dtype=batch.dtype))
    with pytest.raises(DataError, match="PILToTensor"):
        remap(batch / 255)


def test_a_tensor_keeps_its_subclass_as_torchvisions_masks_must(remap):
    torch = pytest.importorskip("torch")

    class Mask(torch.Tensor):
        pass

    assert isinstance(remap(torch.from_numpy(NATIVE).as_subclass(Mask)), Mask)


def test_it_pickles_small_and_never_imports_torch(remap):
    data = pickle.dumps(remap)
    assert len(data) < 2000
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([7, 26]).tolist(), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], input=data).strip() == b"[0, 13] False"


def test_read_equals_cityscapes_own_table(real_data):
    labels = pytest.importorskip("cityscapesscripts.helpers.labels").labels
    table = np.array([label.trainId for label in labels[:34]], np.uint8)
    files = sorted(real_data.glob("cityscapes/gtFine/*/*/*_labelIds.png"))[::4]
    assert files
    for file in files:
        mask = Remapper("cityscapes", "cityscapes").read(file)
        assert mask.dtype == np.uint8
        assert np.array_equal(mask, table[np.asarray(Image.open(file))])


@pytest.mark.parametrize(
    ("src", "src_ids", "name", "fits"),
    [
        ("cityscapes", "native", "a_gtFine_labelIds.png", True),
        ("cityscapes", "native", "a_gtFine_labelTrainIds.png", False),
        ("cityscapes", "native", "a_train_id.png", False),
        ("cityscapes", "train", "a_gtFine_labelTrainIds.png", True),
        ("cityscapes", "train", "a_gtFine_labelIds.png", False),
        ("idd", "native", "a_gtFine_labellevel3Ids.png", False),
        ("idd", "native", "a_gtFine_labelcsIds.png", False),
        ("idd", "native", "a_gtFine_labelcsTrainIds.png", False),
        ("idd", "level3", "a_gtFine_labellevel3Ids.png", True),
        ("idd", "level3", "a_gtFine_labellevel2Ids.png", False),
        ("idd", "level3", "a_gtFine_labelcsTrainIds.png", False),
        ("cityscapes", "train", "a_gtFine_labelcsTrainIds.png", True),
    ],
)
def test_read_goes_by_the_scheme_that_a_name_states(tmp_path, src, src_ids, name, fits):
    Image.fromarray(np.full((2, 2), 7, np.uint8)).save(tmp_path / name)  # a valid value in every scheme
    remap = Remapper(src, "wd2", src_ids=src_ids)
    if fits:
        assert remap.read(tmp_path / name).tolist() == remap(np.full((2, 2), 7)).tolist()
    else:
        with pytest.raises(DataError, match="its name says"):
            remap.read(tmp_path / name)


def test_read_names_the_file(remap, tmp_path):
    Image.fromarray(np.array([[7, 99]], np.uint8)).save(tmp_path / "odd.png")
    with pytest.raises(DataError, match=r"odd\.png: the value 99"):
        remap.read(tmp_path / "odd.png")
    with pytest.raises(DataError, match=r"absent\.png: cannot be read"):
        remap.read(tmp_path / "absent.png")


@pytest.mark.parametrize(
    ("dst", "native"),
    [
        ("cityscapes", [7, 26, 27, 26, 7, 0]),
        ("mvd", [13, 55, 61, 55, 24, 65]),
        ("idd", [0, 12, 13, 12, 0, 35]),
        ("wd2eval", [7, 26, 34, 35, 38, 0]),
    ],
)
def test_predictions_map_back(dst, native):
    road_car_pickup_van_marking_ignored = np.array([0, 13, 21, 22, 25, 255], np.uint8)
    back = Remapper("wd2eval", dst, src_ids="train", ids="native")
    assert back(road_car_pickup_van_marking_ignored).tolist() == native


def test_wilddash_is_wd2_and_unknown_names_are_refused():
    assert Remapper("wilddash", "wd2eval", ids="native")(np.array([52, 48, 66])).tolist() == [8, 25, 0]
    with pytest.raises(UsageError, match="cityscapes"):
        Remapper("cityscape", "wd2")
    with pytest.raises(UsageError, match="id space"):
        Remapper("cityscapes", "wd2", src_ids="level3")
