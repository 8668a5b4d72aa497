import numpy as np
import pytest


@pytest.fixture(scope="session")
def draw_mask():
    """Makes a mask of the values 0..6 from a seed: regions, with no noise, a little, or nothing else."""

    def draw(seed, shape=None):
        rng = np.random.default_rng(seed)
        height, width = shape or rng.integers(1, (20, 150))
        mask = np.zeros((height, width), np.uint8)
        for _ in range(rng.integers(8)):
            x, y = rng.integers((width, height))
            mask[y : y + rng.integers(height) + 1, x : x + rng.integers(width) + 1] = rng.integers(7)
        specks = rng.random(mask.shape) < rng.choice([0, 0.03, 0.3, 1])
        return np.where(specks, rng.integers(0, 7, mask.shape, np.uint8), mask)

    return draw
