"""Auditing and checking Cityscapes."""

from functools import partial
from pathlib import Path

from benchmarks.harness import (
    Case,
    cpu_seconds,
    in_fresh_folder,
    labelmerge,
    link,
    per_call,
    per_frame,
    repeated_cityscapes,
    script,
    wall_and_memory,
    whole_run,
)


def cases(data, scratch):
    root = partial(repeated_cityscapes, data, scratch)

    def semantic_root(frames):
        folder = scratch / f"cityscapes-semantic-{frames}"
        if not folder.exists():
            for file in root(frames).rglob("*_labelIds.png"):
                link(file, folder / file.relative_to(root(frames)))
        return folder

    def audit(roots, *options):
        fixed = ("audit", "--src", "cityscapes", "--dst", "wd2eval", *options)
        return lambda frames, out: labelmerge(*fixed, "--root", roots(frames), "--json", out)

    def check(frames, _):
        return labelmerge("check", "--src", "cityscapes", "--root", root(frames))

    def peer(*kinds):
        return per_frame(lambda frames, _: script(opencv_counts, root(frames), *kinds), 26, 156)

    in_fresh_folder(lambda out: cpu_seconds(audit(root)(26, out)))  # fills the kernel cache
    name = "cv2.imread, np.bincount"
    yield Case("Audit: classes and instances", per_frame(audit(root), 26, 3000), name, peer("instanceIds"), 10)
    yield Case("Audit: semantic masks only", per_frame(audit(semantic_root), 26, 3000), name, peer("labelIds"), 10)
    yield Case("Check: both masks", per_frame(check, 26, 1326), name, peer("labelIds", "instanceIds"))
    ours, theirs = per_call(our_audit, root(26)), per_call(opencv_audit, root(26))
    yield Case("labelmerge.audit on 26 frames, per call", ours, name, theirs)

    yield Case("Start-up: audit one frame", whole_run(partial(audit(root), 1)), "budget", 1.2, 1, "s")

    def memory(frames):
        return lambda: in_fresh_folder(lambda out: wall_and_memory(audit(root, "--workers", 2)(frames, out))[1])

    yield Case("Audit: 30,000 frames on two workers (PSS)", memory(30_000), "3,000 frames", memory(3000), None, "MB")


def opencv_counts(root, *kinds):
    import cv2
    import numpy as np

    pixels, instances = np.zeros(34, np.int64), np.zeros(34, np.int64)
    for kind in kinds:
        for file in sorted(Path(root).glob(f"gtFine/*/*/*_{kind}.png")):
            counts = np.bincount(cv2.imread(str(file), cv2.IMREAD_UNCHANGED).ravel())
            values = np.flatnonzero(counts)
            np.add.at(pixels, np.where(values < 1000, values, values // 1000), counts[values])
            np.add.at(instances, values[values >= 1000] // 1000, 1)
    return pixels, instances


def opencv_audit(root):
    return lambda folder: opencv_counts(folder, "instanceIds"), [root]


def our_audit(root):
    from labelmerge import audit

    return lambda folder: audit("cityscapes", folder, "wd2eval", workers=1), [root]
