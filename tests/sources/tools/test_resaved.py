"""An export names `a.png`, and the photograph has since been saved as `a.jpg`. Nothing else may take its place."""

import numpy as np
import pytest

from labelmerge.errors import DataError
from tests.sources.tools.test_exports import cvat

PHOTO = np.random.default_rng(0).integers(0, 256, (8, 10, 3))
MASK = np.zeros((8, 10))


def photographs(export, files, stated="a.png", **options):
    refs = export("cvat", {"annotations.xml": cvat(image=f'name="{stated}"')} | files, **options).refs
    return [ref.image and "/".join(ref.image.path.replace("\\", "/").split("/")[-2:]) for ref in refs.values()]


@pytest.mark.parametrize("preview", ["masked_images", "overlaid", "blended", "vis"])
def test_a_photograph_is_found_by_its_stem_and_a_preview_is_passed_over(export, preview):
    files = {"images/a.jpg": PHOTO, f"{preview}/a.png": PHOTO, "masks/a.png": MASK}
    assert photographs(export, files) == ["images/a.jpg"]


@pytest.mark.parametrize(("folder", "pixels"), [("second", MASK), ("images", MASK), ("depth", PHOTO), ("gt", PHOTO)])
def test_masks_and_depths_do_not_stand_in_for_a_missing_photograph(export, folder, pixels):
    assert photographs(export, {f"{folder}/a.png": pixels}, "a.jpg") == [None]


def test_a_pattern_outweighs_the_name_of_a_folder(export):
    assert photographs(export, {"old/a.jpg": PHOTO}, images="old/*") == ["old/a.jpg"]


@pytest.mark.parametrize("other", ["checked", "images_with_labels"])
def test_two_folders_that_fit_need_a_choice(export, other):
    files = {"images/a.jpg": PHOTO, f"{other}/a.png": PHOTO}
    with pytest.raises(DataError, match=rf'images: "images/\*.jpg"` or `images: "{other}/\*.png"'):
        photographs(export, files)
    assert photographs(export, files, images="images/*") == ["images/a.jpg"]


@pytest.mark.parametrize(("stated", "other"), [("images/a.png", "small/a.jpg"), ("day/a.png", "day/a.jpg")])
def test_the_stated_suffix_counts_where_nothing_speaks_against_it(export, stated, other):
    assert photographs(export, {stated: PHOTO, other: PHOTO}) == [stated]


def test_a_photograph_that_another_frame_names_is_not_taken(export):
    files = {"b.xml": cvat(image='name="day/a.jpg"'), "day/a.jpg": PHOTO}
    assert set(photographs(export, files, "night/a.png")) == {None, "day/a.jpg"}
