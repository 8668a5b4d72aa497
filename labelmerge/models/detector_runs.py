"""Trains, runs and cross-validates the reference detectors on a VEDAI folder."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from tqdm import tqdm

from labelmerge.errors import DataError, UsageError, listed, suggest
from labelmerge.jobs.evaluate_vedai import Group
from labelmerge.models.detector import TEMPLATE, Detector
from labelmerge.models.detector_features import DEPTHS, Image
from labelmerge.models.detector_training import SYMMETRIES, train_roots
from labelmerge.scoring.vedai import ClassScore, Detections, FoldScore, Protocol, Targets, score_class, score_fold
from labelmerge.sources.vedai_annotations import RESOLUTIONS, Fold, annotation_folders, band_suffix, read_annotations


def parse_features(text: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.replace("hog31", "hog") for name in re.split(r"[,+\s]+", text.lower().strip())))
    for name in names:
        if name not in (*DEPTHS, TEMPLATE):
            raise UsageError(f"Unknown feature '{name}'. {suggest(name, [*DEPTHS, TEMPLATE])}")
    if TEMPLATE in names and len(names) > 1:
        raise UsageError("template is a detector of its own: pass it alone to --features.")
    return names


class Images:
    """The images of one band and size in some folders, each a Vehicules folder or its parent."""

    def __init__(self, folders: Sequence[Path], band: str, resolution: int) -> None:
        self.suffix, self.resolution = band_suffix(band), resolution
        self.paths: dict[int, Path] = {}
        for folder in folders:
            inner = folder / f"Vehicules{resolution}"
            for path in sorted((inner if inner.is_dir() else folder).glob(f"{'[0-9]' * 8}_{self.suffix}.png")):
                self.paths.setdefault(int(path.name[:8]), path)
        if not self.paths:
            raise DataError(f"No images like Vehicules{resolution}/00000000_{self.suffix}.png in {listed(folders)}.")

    def read(self, image: int) -> Image:
        path, size = self.paths[image], self.resolution
        try:
            with PIL.Image.open(path) as picture:
                if picture.size != (size, size):
                    raise DataError(f"{path} is {picture.width}x{picture.height}, not {size}x{size}. See --resolution.")
                if picture.mode.startswith(("I", "F")):
                    raise DataError(f"{path} has more than 8 bits a channel. Save it with 8.")
                # Infrared has three equal channels at 512 and one at 1024.
                return np.asarray(picture.convert("L" if self.suffix == "ir" else "RGB")).reshape(size, size, -1)
        except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
            raise DataError(f"{path} is not a readable image ({error}). Download it again.") from error


def detect(detector: Detector, images: Images, ids: Iterable[int], overlap: float = 0.2, view: int = 0) -> Detections:
    """`view` picks a flip or transpose to run on; the points come back in the original image's coordinates."""
    symmetry, middle = SYMMETRIES[view], (images.resolution - 1) / 2
    rows = []
    for image in ids:
        pixels = images.read(image)
        pixels = pixels if symmetry[0, 0] else pixels.swapaxes(0, 1)
        found = detector.detect(pixels[:: int(symmetry[1].sum()), :: int(symmetry[0].sum())].copy(), overlap)
        found[:, :2] = (found[:, :2] - middle) @ symmetry + middle
        rows += [(image, *row) for row in found]
    return Detections.from_rows(rows)


@dataclass(frozen=True)
class CrossValidation:
    score: ClassScore  # fold by fold, as the paper reports
    pooled: FoldScore  # all held-out images as one set: steadier where a fold has few
    view_aps: list[float]  # pooled, for each flip and transpose that was run
    detections: dict[int, Detections]  # by fold
    listed_images: int  # how many the folds list; `pooled.images` of them were at hand
    seconds_per_image: float  # of CPU, reading included

    def as_json(self) -> dict[str, Any]:
        extras = {name: getattr(self, name) for name in ("view_aps", "listed_images", "seconds_per_image")}
        return {**self.score.as_json(), "pooled": self.pooled.as_json(), **extras}


class Experiment:
    """One class and one kind of detector, on whichever labelled images are at hand."""

    def __init__(
        self,
        root: Path,
        group: Group,
        features: tuple[str, ...],
        more_images: Sequence[Path] = (),
        band: str = "colour",
        resolution: int | None = None,
        seed: int = 0,
    ) -> None:
        home = next(iter(annotation_folders(root).values())).parent
        sizes = (
            size for size in RESOLUTIONS if any((one / f"Vehicules{size}").is_dir() for one in (home, *more_images))
        )
        self.annotations = read_annotations(root, resolution or next(sizes, None))
        self.images = Images([home, *more_images], band, self.annotations.resolution)
        self.group, self.features, self.seed = group, features, seed

    def at_hand(self, ids: Iterable[int]) -> tuple[int, ...]:
        return tuple(image for image in ids if image in self.images.paths)

    def train(self, fold: int | None = None) -> Detector:
        """On a fold's training images, or on all."""
        ids = self.at_hand(self.annotations.vehicles if fold is None else self.annotations.fold(fold).train)
        vehicles, wanted = self.annotations.vehicles, self.group.class_ids
        boxes = {image: [box for class_id, box in vehicles[image] if class_id in wanted] for image in ids}
        if not any(boxes.values()):
            raise DataError(f"The {len(ids)} training images hold no {self.group.name}. Add some with --images.")
        size = self.images.resolution
        roots = train_roots(boxes, self.images.read, self.features, size, self.seed)
        return Detector(self.group.name, self.features, size, self.images.suffix, roots, ids)

    def cross_validate(self, overlap: float = 0.2, flips: bool = False) -> CrossValidation:
        """Trains once per official fold, and detects on the images that it held out."""
        folds = {number: Fold(*map(self.at_hand, fold)) for number, fold in self.annotations.folds.items()}
        tests = {number: fold.test for number, fold in folds.items() if fold.test}
        if not tests:
            raise DataError(f"No image at hand is in a test list of {self.annotations.folder}, such as fold01test.txt.")
        views: list[dict[int, Detections]] = [{} for _ in (SYMMETRIES if flips else SYMMETRIES[:1])]
        seconds = 0.0
        for number, test in tqdm(tests.items(), unit="fold", leave=False, disable=None):
            detector = self.train(number)
            start = time.process_time()
            for view, found in enumerate(views):
                found[number] = detect(detector, self.images, test, overlap, view)
            seconds += time.process_time() - start

        targets, tested = Targets(self.annotations.vehicles), [image for test in tests.values() for image in test]
        joined = [Detections.joined(list(found.values())) for found in views]
        score = score_class(*self.group, targets, joined[0], tests, Protocol())
        if not score.folds:
            raise DataError(f"The test images hold no {self.group.name}. Add some with --images.")
        pooled = [score_fold(targets, self.group.class_ids, found, tested, Protocol()) for found in joined]
        listed_images = sum(len(fold.test) for fold in self.annotations.folds.values())
        aps = [one.ap for one in pooled]
        return CrossValidation(score, pooled[0], aps, views[0], listed_images, seconds / len(tested) / len(views))
