import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from labelmerge.errors import DataError
from labelmerge.masks import draw_polygons


def painted(width, height, polygons):
    image = Image.new("I", (width, height))
    for value, points in enumerate(polygons, 1):
        ImageDraw.Draw(image).polygon([tuple(point) for point in points], fill=value)
    return np.array(image)


@pytest.mark.parametrize("count", [0, 1, 255, 256, 700])
def test_equals_pillow_painting_in_order(count):
    rng = np.random.default_rng(count)
    polygons = [rng.uniform(-10, 210, 2) + rng.normal(0, 15, (rng.integers(2, 9), 2)) for _ in range(count)]
    for form in (polygons, [points.tolist() for points in polygons]):
        np.testing.assert_array_equal(draw_polygons(200, 150, form).to_array(), painted(200, 150, polygons))


def test_a_real_frame(real_data):
    frame = json.loads((real_data / "idd/gtFine/train/201/frame0029_gtFine_polygons.json").read_bytes())
    job = frame["imgWidth"], frame["imgHeight"], [o["polygon"] for o in frame["objects"] if len(o["polygon"]) > 1]
    np.testing.assert_array_equal(draw_polygons(*job).to_array(), painted(*job))


def test_a_lone_point_draws_nothing_but_keeps_its_number():
    assert draw_polygons(3, 1, [[], [[0, 0]], [[1, 0], [2, 0]]]).to_array().tolist() == [[0, 3, 3]]


def test_a_polygon_may_reach_far_outside():
    assert draw_polygons(30, 20, [[[-1e7, -1e7], [1e7, -1e7], [0, 1e7]]]).areas(2).tolist() == [0, 600]


@pytest.mark.parametrize("point", [[np.nan, 0], [0, -np.inf], [1e30, 0], [10**400, 0], [1], [1, 2, 3], ["a", 0], None])
def test_a_point_that_is_no_place_is_refused(point):
    with pytest.raises(DataError, match="polygon"):
        draw_polygons(9, 9, [[[0, 0], [5, 5], point]])
