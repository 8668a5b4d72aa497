"""A team's own dataset that grows from week to week. Each frame has a number, by which its mask is known."""

import numpy as np
import yaml
from PIL import Image

import labelmerge
from tests.pictures import save, scene

POLICY = """
name: own
over: street
otherwise: unlabeled
layout: {masks: 'masks/{group}/{key}.png', images: 'images/{group}/{key}.jpg'}
labels: [{id: 1, name: road}, {id: 2, name: sky}]
"""


class Team:
    def __init__(self, folder, **settings):
        self.folder, self.recipe, self.lock = folder, folder / "recipe.yaml", folder / "recipe.lock"
        self.count = self.mixes = 0
        folder.mkdir(exist_ok=True)
        (folder / "own.yaml").write_text(POLICY)
        self.write_recipe(**settings)

    def write_recipe(self, sources=({},), **top):
        sources = [{"src": "own.yaml", "root": "data"} | source for source in sources]
        self.recipe.write_text(yaml.safe_dump({"dst": "cityscapes", "formats": "semantic", **top, "sources": sources}))

    def add(self, drive, frames=1, root="data", photograph=None):
        """Adds frames to a drive, and returns their numbers."""
        numbers = list(range(self.count + 1, self.count + 1 + frames))
        for number in numbers:
            image = photograph or scene(number)
            mask = np.ones(image.size[::-1], np.uint8)
            mask.flat[:number] = 2
            save(Image.fromarray(mask), self.folder / f"{root}/masks/{drive}/{number}.png")
            save(image, self.folder / f"{root}/images/{drive}/{number}.jpg")
        self.count += frames
        return numbers

    def mix(self, out=None, **options):
        self.mixes += 1
        return labelmerge.mix(self.recipe, self.folder / (out or f"mix{self.mixes}"), workers=1, **options)

    def mixed(self, **options):
        return sides(self.mix(**options).folder)

    def opened(self):
        return sides(self.recipe)


def sides(dataset):
    """Returns the split and the key of each frame, by its number. A repeat has no entry."""
    samples = reversed(list(labelmerge.open_dataset(dataset)))
    return {int((sample.semantic == 10).sum()): (sample.split, sample.key) for sample in samples}


def in_val(frames):
    return {number for number, (split, _) in frames.items() if split == "val"}


def team_without_drives(folder, holdout):
    """Returns a team with ten frames that belong to no drive."""
    team = Team(folder, holdout=holdout)
    (folder / "own.yaml").write_text(POLICY.replace("{group}", "a"))
    team.add("a", 10)
    return team
