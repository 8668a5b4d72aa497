import numpy as np
from PIL import Image

from labelmerge.core.frame import Frame, FrameRef, Segment
from labelmerge.masks import Runs
from labelmerge.report.picture import MARK, OUTLINE, draw_labels

GREY, BLUE = (100, 100, 100), (0, 0, 200)


def car_on_a_road():
    indexes = np.zeros((12, 16), np.uint8)
    indexes[4:9, 4:9] = 1
    return Frame(FrameRef("a", "val", {}), Runs.from_array(indexes), (Segment(7), Segment(26, instance=True)))


def middle_row(picture):
    return [tuple(pixel) for pixel in np.array(picture)[6].tolist()]


def test_an_instance_is_outlined_from_within():
    row = middle_row(draw_labels(car_on_a_road(), [GREY, BLUE]))
    assert row == [GREY] * 4 + [OUTLINE, BLUE, BLUE, BLUE, OUTLINE] + [GREY] * 7


def test_a_mark_lies_around_its_segment_on_the_blended_photo():
    photo = Image.new("RGB", (16, 12), (200, 200, 200))
    row = middle_row(draw_labels(car_on_a_road(), [GREY, BLUE], photo=photo, opacity=0.5, outlined=(), marked=[1]))
    assert row[:5] == [(150, 150, 150), (0, 0, 0), MARK, MARK, (100, 100, 200)]
