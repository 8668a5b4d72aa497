"""Fingerprinting photographs, mixing again under a lock, and comparing two mixes."""

import os
import sys
from functools import cache, partial
from pathlib import Path

from benchmarks.harness import (
    Case,
    cpu_seconds,
    in_fresh_folder,
    labelmerge,
    link,
    per_frame,
    run,
    script,
    wall_and_memory,
    whole_run,
)

PHOTOGRAPHS = {
    "1280x720 JPEG": ("boxes/bdd100k-yolo/val/images/*.jpg", 300),
    "8 MP JPEG": ("more/mvd_v1.0/validation/images/*.jpg", 44),
    "2048x1024 PNG": ("cityscapes/leftImg8bit/*/*/*.png", 44),
}
MANY, CHANGED, OPENED = 100_000, 1000, 30_000


def cases(data, scratch):
    @cache
    def photographs(kind, count):
        """Real photographs over and over, each with other bytes after its end, so that each is decoded."""
        real, folder = sorted(data.glob(PHOTOGRAPHS[kind][0])), scratch / f"photographs-{kind}-{count}"
        folder.mkdir()
        for number in range(count):
            file = real[number % len(real)]
            (folder / f"{number}{file.suffix}").write_bytes(file.read_bytes() + str(number).encode())
        return folder

    def search(function, kind, count, out):
        return script(function, photographs(kind, count), out)

    for kind, (_, count) in PHOTOGRAPHS.items():
        in_fresh_folder(lambda out, kind=kind: run(search(our_copies, kind, 4, out)))  # fills the kernel cache
        ours, peer = (per_frame(partial(search, side, kind), 4, count) for side in (our_copies, cleanvision_copies))
        yield Case(f"Finding copies, {kind}", ours, "cleanvision, near duplicates", peer, 3)

    yield from _fixed_camera_cases(data, scratch)

    @cache
    def mixed(frames, size):
        """A recipe that has been mixed once, into the folder `mix` beside it."""
        recipe = drawn_drives(data, scratch / f"drives-{frames}", frames, size)
        run(labelmerge("mix", recipe, "--out", recipe.with_name("mix")))
        return recipe

    def again(command, frames, size, in_place):
        recipe = mixed(frames, size)
        return whole_run(lambda out: command("mix", recipe, "--out", recipe.with_name("mix") if in_place else out))()

    for frames, size in (2000, (2048, 1024)), (MANY, (128, 64)):
        for where, in_place in ("a new folder", False), ("its folder", True):
            commands = labelmerge, partial(script, without_fingerprints)
            ours, peer = (partial(again, command, frames, size, in_place) for command in commands)
            name = f"{frames:,} frames of {size[0]}x{size[1]} mixed again, into {where}"
            yield Case(name, ours, "without checksums or fingerprints", peer, round(1 / 1.2, 2), "s")

    yield from _diff_cases(partial(mixed, MANY, (128, 64)))
    yield from _first_mix_cases(data, scratch)
    yield from _holdout_cases(data, scratch)


def _fixed_camera_cases(data, scratch):
    @cache
    def folder(frames):
        return fixed_camera(data, scratch / f"camera-{frames}", frames)

    def search(frames):
        return 1000 * whole_run(lambda out: script(our_copies, folder(frames), out))() / frames

    large, small = partial(search, 30_000), partial(search, 3000)
    yield Case("Finding copies among 30,000 frames of a fixed camera", large, "3,000 frames", small, unit="ms")


def fixed_camera(data, folder, frames):
    """Writes frames of one real street, over which pieces of other photographs pass."""
    import numpy as np
    from PIL import Image

    files = sorted(data.glob("more/camvid32_training/*/images/*"))
    real = [np.asarray(Image.open(file).convert("RGB").resize((256, 144))) for file in files]
    chance = np.random.default_rng(0)
    folder.mkdir()
    for number in range(frames):
        frame = real[len(real) // 2].copy()
        for top, left, height, width in chance.integers([50, 0, 5, 5], [114, 226, 30, 30], (chance.integers(9), 4)):
            piece = np.s_[top : top + height, left : left + width]
            frame[piece] = real[chance.integers(len(real))][piece]
        lit = (frame * chance.uniform(0.8, 1.15)).clip(0, 255).astype(np.uint8)
        Image.fromarray(lit).save(folder / f"{number}.jpg")
    return folder


def _diff_cases(recipe):
    @cache
    def folders():
        """The mix, one in which some frames have other labels, and a source of those frames alone."""
        old, new, changed = (recipe().with_name(name) for name in ("mix", "corrected", "changed"))
        for mask in sorted(old.parent.glob("data/gtFine/*/*/*.png"))[:CHANGED]:
            mask.unlink()
            link(old.with_name("corrected.png"), mask)
            link(mask, changed / mask.relative_to(old.with_name("data")))
        run(labelmerge("mix", recipe(), "--out", new))
        return old, new, changed

    def budget():
        return 5 + cpu_seconds(labelmerge("audit", "--src", "cityscapes", "--root", folders()[2], "--dst", "wd2eval"))

    def diff():
        return cpu_seconds(labelmerge("diff", *folders()[:2]))

    yield Case(f"diff of {MANY:,} frames, {CHANGED:,} changed", diff, "audit of those, plus 5 s", budget, 1, "s")


def _first_mix_cases(data, scratch):
    @cache
    def first_mix(frames):
        recipe = drawn_drives(data, scratch / f"first-{frames}", frames, (128, 64), first=frames * 10)
        seconds, megabytes = wall_and_memory(labelmerge("mix", recipe, "--out", recipe.with_name("mix")))
        return 1000 * seconds / frames, megabytes

    for figure, (what, unit) in enumerate([("wall time a frame", "ms"), ("memory (PSS)", "MB")]):
        large, small = (lambda frames=frames, figure=figure: first_mix(frames)[figure] for frames in (MANY, MANY // 10))
        yield Case(f"A first mix of {MANY:,} frames, {what}", large, f"{MANY // 10:,} frames", small, unit=unit)


def _holdout_cases(data, scratch):
    @cache
    def recipe():
        return drawn_drives(data, scratch / "opened", OPENED, (128, 64))

    def seconds(has_lock, has_cache):
        lock, kept = recipe().with_suffix(".lock"), recipe().with_name("cache")
        run(script(open_recipe, recipe(), kept))
        if not has_lock:
            lock.unlink()
        return whole_run(lambda out: script(open_recipe, recipe(), kept if has_cache else out))()

    name = f"open_dataset, {OPENED:,} frames of 128x64 with a holdout"
    yield Case(f"{name}: with its lock", partial(seconds, True, True), "budget", 3, 1, "s")
    for what, has_lock in ("with its lock and no cache", True), ("the first time", False):
        yield Case(
            f"{name}: {what}", partial(seconds, has_lock, False), "with both", partial(seconds, True, True), unit="s"
        )


def open_recipe(recipe, cache_folder):
    from labelmerge import open_dataset

    os.environ["LABELMERGE_CACHE"] = cache_folder
    open_dataset(recipe)


def drawn_drives(data, folder, frames, size, first=0):
    """Writes drives of 100 frames in Cityscapes' layout, with a real mask and distinct photographs, and a recipe."""
    import numpy as np
    from PIL import Image

    real = Image.open(next(data.glob("cityscapes/gtFine/val/frankfurt/*_000294_gtFine_instanceIds.png")))
    mask = real.resize(size, Image.Resampling.NEAREST)
    for number in range(frames):
        drive = f"drive{number // 100}"
        labels, images = (folder / f"data/{kind}/train/{drive}" for kind in ("gtFine", "leftImg8bit"))
        if number % 100 == 0:
            labels.mkdir(parents=True)
            images.mkdir(parents=True)
            mask.save(original := folder / f"{drive}.png")
        link(original, labels / f"{drive}_{number:06}_000019_gtFine_instanceIds.png")
        patches = Image.fromarray(np.random.default_rng(first + number).integers(20, 200, (6, 9), np.uint8))
        patches.resize(size, Image.Resampling.BILINEAR).save(images / f"{drive}_{number:06}_000019_leftImg8bit.jpg")
    mask.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(folder / "corrected.png")
    (folder / "recipe.yaml").write_text("dst: wd2eval\nsources: [{src: cityscapes, root: data, holdout: 0.2}]\n")
    return folder / "recipe.yaml"


def our_copies(folder, cache_folder):
    from labelmerge.copies.finder import CopyFinder
    from labelmerge.files.file import File

    os.environ["LABELMERGE_CACHE"] = cache_folder
    CopyFinder(thorough=True).families([File(str(path)) for path in Path(folder).iterdir()])


def cleanvision_copies(folder, _):
    from cleanvision import Imagelab

    Imagelab(folder, verbose=False).find_issues({"near_duplicates": {}}, n_jobs=1, verbose=False)


def without_fingerprints(*arguments):
    """Runs a command that looks at no photograph, takes no checksum and leaves the lock as it is."""
    from labelmerge.cli.app import main
    from labelmerge.jobs.write import mix
    from labelmerge.mixing import frames, parts
    from labelmerge.mixing.lock import Lock
    from labelmerge.mixing.locking import LockUpdate

    frames.leave_out_copies = lambda *_: None
    frames.new_groups = lambda *_: {}
    mix.CopyFinder = parts.CopyFinder = lambda workers, thorough, finder=mix.CopyFinder: finder(workers)
    parts.Remembered = lambda lock, *rest, remembered=parts.Remembered: remembered(Lock(lock.recipe), *rest)
    mix.next_lock = lambda opened, _: (opened.lock_file.path.read_bytes(), LockUpdate(opened.lock_file.path, False, []))
    sys.argv[1:] = arguments
    main()
