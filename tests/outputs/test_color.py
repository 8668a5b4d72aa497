import numpy as np
from PIL import Image


def test_classes_have_their_colours_and_void_is_black(convert_town, write_policy):
    target = write_policy({"id": 1, "name": "car", "color": [1, 2, 3]}, {"id": 2, "name": "road", "color": [250, 0, 9]})
    picture = Image.open(convert_town("color", target) / "color/val/valtown_000000_000004.png")
    assert np.array(picture)[2].tolist() == [[250, 0, 9], [1, 2, 3], [250, 0, 9], [250, 0, 9], [0, 0, 0], [0, 0, 0]]
