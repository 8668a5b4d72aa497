import os
import sqlite3

import numpy as np
import pytest
from PIL import Image, ImageDraw

from labelmerge.copies import fingerprints, matching
from labelmerge.copies.finder import CopyFinder
from labelmerge.copies.matching import FingerprintTable
from labelmerge.copies.sketches import sketch_of
from labelmerge.files.file import File
from tests.pictures import ALTERATIONS, save, scene


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELMERGE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def saved(tmp_path):
    return lambda image, name, **options: File(str(save(image, tmp_path / name, **options)))


@pytest.fixture
def decoded(monkeypatch):
    """The names of the photographs that have been fingerprinted."""
    names, take = [], fingerprints.take_fingerprint
    monkeypatch.setattr(fingerprints, "take_fingerprint", lambda file: names.append(file.name) or take(file))
    return names


def copies(files, others):
    return CopyFinder(thorough=True).copies(files, others)


@pytest.fixture(scope="module")
def real_photographs(real_data):
    patterns = ("more/camvid32_training/*/images/*", "boxes/kitti/training/image_2/*", "boxes/bdd100k-yolo/*/images/*")
    return [File(str(path)) for pattern in patterns for path in sorted(real_data.glob(pattern))]


@pytest.fixture
def originals(real_photographs):
    assert len(real_photographs) > 150
    return real_photographs[::5]


@pytest.fixture(params=ALTERATIONS)
def altered_with(request, originals, saved):
    """Returns a function that saves an altered copy of each original, in some JPEG quality."""
    images = (ALTERATIONS[request.param](Image.open(file.path).convert("RGB")) for file in originals)
    return lambda quality: [saved(image, f"{number}.jpg", quality=quality) for number, image in enumerate(images)]


def test_each_altered_real_photograph_is_matched_with_its_own_original(originals, altered_with):
    altered = altered_with(quality=60)
    assert copies(altered, originals) == dict(zip(altered, originals, strict=True))


def test_each_altered_real_photograph_looks_like_its_own_sketch(originals, altered_with):
    altered = altered_with(quality=40)
    sketches = list(CopyFinder().sketches(originals).values())
    found = {file: numbers.tolist() for file, numbers in CopyFinder().look_alikes(altered, sketches)}
    assert found.keys() == set(altered)
    assert all(number in found[file] for number, file in enumerate(altered))
    assert not list(CopyFinder().look_alikes(altered[1::2], sketches[::2]))


def test_a_sketch_is_the_hash_and_the_means_of_twelve_by_twelve_cells():
    thumbnail = np.zeros((64, 64), np.uint8)
    thumbnail[:5, 5:10], thumbnail[58:, 58:61] = 100, 51
    fingerprint = fingerprints.Fingerprint(b"uprightsmirrored", thumbnail.tobytes())
    assert sketch_of(fingerprint) == b"uprights" + bytes([0, 100, *[0] * 141, 26])


def test_no_two_real_frames_are_taken_for_one(real_photographs):
    assert any(file.name == "Seq05VD_f02340.jpg" for file in real_photographs)  # at a red light, as is f02280
    assert len(set(CopyFinder(thorough=True).families(real_photographs).values())) == len(real_photographs)


@pytest.mark.parametrize("gain", [1, 0.2])
def test_a_frame_in_which_one_thing_has_moved_is_another_even_at_night(gain, saved):
    frames = []
    for left in 100, 130:
        image = scene(1, (640, 360))
        ImageDraw.Draw(image).rectangle((left, 200, left + 16, 240), "white")
        frames.append(saved(image.point(lambda value: value * gain), f"{left}.png"))
    assert not copies(frames[:1], frames[1:])


def test_a_rotation_tag_and_sixteen_bits_hide_no_copy(saved):
    exif = Image.Exif()
    exif[274] = 6
    upright, grey = scene(1), np.asarray(scene(1).convert("L"))
    tagged = [saved(upright.rotate(90, expand=True), f"tagged.{suffix}", exif=exif) for suffix in ("jpg", "png")]
    deep = saved(Image.fromarray(grey.astype(np.uint16) * 40 + 7000), "deep.png")
    assert copies([*tagged, deep], [saved(upright, "upright.png")]).keys() == {*tagged, deep}


def test_blank_damaged_and_missing_photographs_match_nothing(saved, tmp_path):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 6, (360, 640), np.uint8))
    files = {side: [saved(noise, f"{side}/dark.png"), File(str(tmp_path / side / "missing.jpg"))] for side in "ab"}
    for side in "ab":
        (path := tmp_path / side / "damaged.jpg").write_bytes(b"not an image")
        files[side].append(File(str(path)))
    assert not copies(files["a"], files["b"])
    assert not CopyFinder().copies(files["a"], files["b"])


def test_identical_photographs_are_found_without_decoding_the_others(saved, decoded):
    ours, theirs = ([saved(scene(n), f"{side}{n}.bmp") for n in some] for side, some in (("a", [1, 2]), ("b", [2, 3])))
    assert CopyFinder().copies(ours, theirs) == {ours[1]: theirs[0]}
    assert decoded == ["b2.bmp"]  # to see that it is not blank


def test_a_photograph_is_fingerprinted_once_until_it_changes(saved, decoded):
    first, second = saved(scene(1), "a.bmp"), saved(scene(2), "b.bmp")
    assert not copies([first], [second])
    assert not copies([first], [second])
    assert decoded == ["a.bmp", "b.bmp"]
    status = os.stat(second.path)
    saved(scene(1), "b.bmp")
    os.utime(second.path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert copies([first], [second]) == {first: second}


@pytest.mark.parametrize("fault", ["damaged", "no folder", "full"])
def test_a_cache_that_cannot_be_used_changes_no_result(fault, saved, tmp_path):
    first, second = saved(scene(1), "a.png"), saved(scene(1), "b.jpg")
    if fault == "no folder":
        (tmp_path / "cache").write_text("")
    else:
        CopyFinder().checksums([first])
        [path] = (tmp_path / "cache").glob("*.sqlite")
        with sqlite3.connect(path) as database:
            database.execute("CREATE TRIGGER t BEFORE INSERT ON fingerprints BEGIN SELECT RAISE(FAIL, 'full'); END")
        database.close()
        if fault == "damaged":
            path.write_bytes(b"x" * 5000)
    assert copies([first], [second]) == {first: second}


def test_frames_of_a_fixed_camera_are_told_apart_wherever_they_differ():
    still = np.tile(np.linspace(20, 120, fingerprints.SIDE).astype(np.uint8), (fingerprints.SIDE, 1))
    frames = []
    for top in [59, 1, 30, 10, 45]:  # out of order, so that a search must go past the last row
        frames.append(still.copy())
        frames[-1][top : top + 4, 20:24] = 230
    frames += [frames[1][:, ::-1], frames[0] // 2]
    table = FingerprintTable((fingerprints.Fingerprint(bytes(16), x.tobytes()) for x in frames), len(frames))
    assert table.families().tolist() == [0, 1, 2, 3, 4, 1, 0]
    assert table.first_copies(table).tolist() == [0, 1, 2, 3, 4, 1, 0]


def passing_traffic(frames, light):
    """Returns the fingerprints of a fixed camera. Things of any contrast pass, and some frames are altered copies."""
    chance, thumbnails = np.random.default_rng(0), []
    street = np.asarray(scene(1, (64, 64)).convert("L"), float) * light
    while len(thumbnails) < frames:
        frame = street.copy()
        for top, left in chance.integers(0, 60, (chance.integers(6), 2)):
            frame[top : top + 4, left : left + 4] += chance.uniform(-120, 120) * light
        thumbnails.append(frame * chance.uniform(0.9, 1.1))
        if chance.random() < 0.2:
            thumbnails.append(frame[:, :: chance.choice([1, -1])] * chance.uniform(0.7, 1.4) + chance.uniform(-9, 9))
    noisy = ((x + chance.normal(0, 1.5, x.shape)).clip(0, 255).astype(np.uint8) for x in thumbnails)
    return [fingerprints.Fingerprint(bytes(16), thumbnail.tobytes()) for thumbnail in noisy]


@pytest.mark.parametrize("light", [0.4, 1, 1.7])
def test_landmarks_spare_most_comparisons_of_a_fixed_cameras_frames_and_lose_no_copy(light, monkeypatch):
    frames, compared, join = passing_traffic(900, light), [], matching._join_copies
    monkeypatch.setattr(matching, "_join_copies", lambda *given: compared.append(len(given[3])) or join(*given))

    def search():
        whole, train, val = (FingerprintTable(some, len(some)) for some in (frames, frames[::2], frames[1::2]))
        compared.clear()
        return whole.families().tolist(), train.first_copies(val).tolist(), val.first_copies(train).tolist()

    found, with_landmarks = search(), sum(compared)
    monkeypatch.setattr(matching, "_CROWD", len(frames) + 1)
    assert search() == found
    assert with_landmarks < sum(compared) / 4
    assert 300 < len(set(found[0])) < 750
