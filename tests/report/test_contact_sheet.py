import numpy as np
from PIL import Image

from labelmerge.report.contact_sheet import Tile, contact_sheet


def box_of(sheet, colour):
    rows, columns = np.nonzero((np.asarray(sheet) == colour).all(-1))
    return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


def test_tiles_wrap_in_order_and_keep_their_shape():
    red, green, blue = (255, 0, 0), (0, 255, 0), (0, 0, 255)
    tiles = [Tile(Image.new("RGB", size, c), "key") for c, size in ((red, (8, 4)), (green, (300, 300)), (blue, (8, 4)))]
    sheet = contact_sheet("Title", {"Empty": [], "Three": tiles}, columns=2, cell=(80, 40))
    first, second, third = (box_of(sheet, colour) for colour in (red, green, blue))
    assert (first[2:], second[2:]) == ((80, 40), (40, 40))
    assert second[1] == first[1]
    assert second[0] > first[0] + 80
    assert third[0] == first[0]
    assert third[1] > first[1] + 40


def test_a_long_caption_stays_under_its_own_tile():
    sheet = contact_sheet("", {"": [Tile(Image.new("L", (8, 4), 255), "Köln_" * 99)]}, columns=2, cell=(80, 40))
    inked = (np.asarray(sheet) < 255).any((0, 2))
    assert inked[10:90].sum() > 40
    assert not inked[92:].any()


def test_a_section_of_flat_pictures_has_low_rows():
    flat, square = ({"": [Tile(Image.new("RGB", size), "key")]} for size in ((8, 2), (8, 8)))
    assert contact_sheet("", square, cell=(80, 80)).height - contact_sheet("", flat, cell=(80, 80)).height == 60
