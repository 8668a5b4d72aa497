import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools import mask as coco

from labelmerge.encodings import outlines
from labelmerge.encodings.spans import paint
from labelmerge.errors import DataError

WIDTH, HEIGHT = 90, 70


def pixels(spans):
    return paint(WIDTH, HEIGHT, [spans]).to_array()


def polygons(count=200):
    """Crossing themselves, and half of them reaching outside the frame."""
    rng = np.random.default_rng(0)
    for number in range(count):
        margin = 40 * (number % 2)
        yield rng.uniform(-margin, (WIDTH + margin + 1, HEIGHT + margin + 1), (rng.integers(3, 9), 2))


def test_coco_polygons_equal_pycocotools():
    for points in polygons():
        parts = [points.ravel().tolist(), (points / 2).ravel().tolist()]
        expected = coco.decode(coco.merge(coco.frPyObjects(parts, HEIGHT, WIDTH)))
        assert np.array_equal(pixels(outlines.coco_polygon_spans([[1, 1, 50, 50], *parts], WIDTH, HEIGHT)), expected)


def test_polygons_and_holes_equal_opencv():
    cv2 = pytest.importorskip("cv2", minversion="4.12")  # Earlier releases fill a pixel more on some slopes.
    for points in polygons():
        hole = points / 2 + 9
        expected = cv2.fillPoly(np.zeros((HEIGHT, WIDTH), np.uint8), [points.astype(np.int32)], 1)
        cv2.fillPoly(expected, [hole.astype(np.int32)], 0)
        assert np.array_equal(pixels(outlines.opencv_spans(points, WIDTH, HEIGHT, [hole])), expected)


def test_ellipses_differ_from_opencv_in_few_pixels():
    cv2 = pytest.importorskip("cv2")
    rng, different, total = np.random.default_rng(0), 0, 0
    for x, y, across, down, degrees in rng.integers((20, 20, 10, 10, 0), (70, 50, 40, 40, 180), (50, 5)).tolist():
        expected = cv2.ellipse(np.zeros((HEIGHT, WIDTH), np.uint8), (x, y), (across, down), degrees, 0, 360, 1, -1)
        different += (pixels(outlines.ellipse_spans((x, y), (across, down), degrees, WIDTH, HEIGHT)) != expected).sum()
        total += expected.sum()
    assert different < 0.02 * total


@pytest.mark.parametrize("form", ["polygon", "rectangle", "ellipse", "line"])
def test_a_window_gives_the_pixels_that_pillow_draws_in_the_whole_frame(form):
    for points in polygons():
        box = np.sort(points[:2], axis=0)
        image = Image.new("L", (WIDTH, HEIGHT))
        whole, given = (box, points[:2]) if form in ("rectangle", "ellipse") else (points, points)
        style = {"width": 10} if form == "line" else {"outline": 1}
        getattr(ImageDraw.Draw(image), form)(whole.ravel().tolist(), fill=1, **style)
        assert np.array_equal(pixels(outlines.pillow_spans(form, given, WIDTH, HEIGHT)), image)


@pytest.mark.parametrize(
    "points", [[1, 2, 3], [[1, 2, 3], [4, 5, 6]], [[0, 0], [1e9, 0], [5, 5]], [np.nan] * 6, ["a", 1]]
)
def test_bad_points_are_refused(points):
    with pytest.raises(DataError):
        outlines.points_of(points)


def matplotlib_mask(vertices, types):
    """Draws a path with the settings of Scalabel's `poly_to_patch`."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    canvas = FigureCanvasAgg(Figure((WIDTH, HEIGHT), dpi=1, facecolor="black"))
    axes = canvas.figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(HEIGHT, 0))
    axes.axis("off")
    codes = [Path.MOVETO, *(Path.CURVE4 if letter == "C" else Path.LINETO for letter in types[1:]), Path.LINETO]
    axes.add_patch(PathPatch(Path([*vertices, vertices[0]], codes), fc="white", lw=0, antialiased=False, snap=True))
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., 0] > 0


@pytest.mark.parametrize("types", ["LLL", "LLLLLLL", "LCCL", "LLCC", "LCC", "LCCCLL", "LCCLCCLCC"])
def test_paths_equal_matplotlib(types):
    pytest.importorskip("matplotlib")
    rng = np.random.default_rng(0)
    for _ in range(8):
        vertices = rng.uniform(0, (WIDTH, HEIGHT), (len(types), 2))
        ours = pixels(outlines.matplotlib_spans(vertices, types, WIDTH, HEIGHT))
        assert np.array_equal(ours, matplotlib_mask(vertices, types))


def test_a_path_that_leaves_the_frame_is_cut_at_its_border():
    for points in polygons():
        moved = paint(300, 300, [outlines.matplotlib_spans(points + 100, "L" * len(points), 300, 300)]).to_array()
        ours = pixels(outlines.matplotlib_spans(points, "L" * len(points), WIDTH, HEIGHT))
        assert np.array_equal(ours, moved[100 : 100 + HEIGHT, 100 : 100 + WIDTH])


@pytest.mark.parametrize("types", ["LL", "LLLL", "LXL", "LLC"])
def test_letters_that_do_not_fit_a_path_are_refused(types):
    with pytest.raises(DataError, match="Give an L for each corner"):
        outlines.matplotlib_spans([[0, 0], [9, 0], [9, 9]], types, WIDTH, HEIGHT)


def test_isat_polygons_have_the_centres_inside_them_or_on_one_edge():
    y, x = np.indices((HEIGHT, WIDTH))
    for points in polygons():
        inside, edges = np.zeros((2, HEIGHT, WIDTH), int)
        for (x0, y0), (x1, y1) in zip(whole := points.astype(int), np.roll(whole, 1, axis=0), strict=True):
            side = (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)
            inside ^= ((y0 > y) != (y1 > y)) & (side * (y1 - y0) > 0)
            edges += (side == 0) & ((x - x0) * (x - x1) <= 0) & ((y - y0) * (y - y1) <= 0)
        ours = pixels(outlines.skimage_spans(points, WIDTH, HEIGHT))
        assert np.array_equal(ours[edges < 2], (inside | edges)[edges < 2])


def test_an_isat_spike_without_width_keeps_only_its_tip_as_in_scikit_image():
    spiked = [[0, 0], [2, 0], [2, 1], [6, 1], [2, 1], [2, 2], [0, 2]]
    assert pixels(outlines.skimage_spans(spiked, WIDTH, HEIGHT))[1, :8].tolist() == [1, 1, 1, 0, 0, 0, 1, 0]
