import numpy as np
import pytest

from tests.submissions import CATEGORIES, random_pair, write_panoptic

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize("task", ["panoptic", "semantic", "instance"])
def test_the_page_has_every_part_and_text_stays_text(cli, tmp_path, task):
    random = np.random.default_rng(0)
    truth, pred = zip(*(random_pair(random) for _ in range(9)), strict=True)
    categories = [CATEGORIES[-1] | {"name": MARKUP}, *CATEGORIES[:-1]]
    gt, pred = (write_panoptic(tmp_path / f"{n}.json", frames, categories) for n, frames in enumerate((truth, pred)))
    rows = [f"frame{n},{('none', 'low', 'high')[n % 3]},{MARKUP}" for n in range(9)]
    (tmp_path / "hazards.csv").write_text("\n".join(["frame,blur,weather", *rows]))
    more = () if task == "instance" else ("--hazards", tmp_path / "hazards.csv", "--compare", gt)
    cli("evaluate", "--gt", gt, "--pred", pred, "--task", task, "--html", tmp_path / "scores.html", *more)
    page = (tmp_path / "scores.html").read_text()
    assert MARKUP not in page
    assert "&lt;img src=x" in page
    if more:
        for part in "Hazards", "By weather", "Confusion matrix", "The worst frames", "The difference is real":
            assert part in page
        assert page.count('<img src="data:image/png') == 27
