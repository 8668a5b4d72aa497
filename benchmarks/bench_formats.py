"""The output formats beyond semantic and panoptic."""

import json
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
)

LOOP = "pycocotools.mask.encode per object"
SIZES = {"256x128": (256, 128), "2048x1024": (2048, 1024), "4096x2048": (4096, 2048)}


def cases(data, scratch):
    root = partial(repeated_cityscapes, data, scratch)

    def convert(formats, root=root):
        fixed = ("convert", "--src", "cityscapes", "--dst", "wd2eval", "--format", formats)
        return lambda frames, out: labelmerge(*fixed, "--root", root(frames), "--out", out)

    def peer(function, *arguments):
        return per_frame(lambda frames, out: script(function, root(frames), out, *arguments), 1, 27)

    in_fresh_folder(lambda out: cpu_seconds(convert("instances,color")(26, out)))  # fills the kernel cache
    ours = per_frame(convert("instances"), 26, 1326)
    yield Case("Cityscapes to COCO instances", ours, LOOP, peer(coco_script, "usual"), 20)
    yield Case("Cityscapes to COCO instances", ours, "the same, transposing once", peer(coco_script, "tuned"))
    for name in SIZES:
        ours, theirs = per_call(our_encoder, root(26), name), per_call(loop_encoder, root(26), name)
        yield Case(f"COCO instances, encoding alone, {name}", ours, f"{LOOP}, transposing once", theirs)
    yield Case("Colour previews", per_frame(convert("color"), 26, 1326), "cv2.imread, LUT, imwrite", peer(color_script))

    ours = per_frame(convert("yolo-seg"), 26, 526)
    yield Case("Cityscapes to YOLO polygons", ours, "cv2.findContours per object", peer(contour_script))

    def memory(frames):
        command = convert("parquet", partial(with_images, data, scratch))
        return lambda: in_fresh_folder(lambda out: wall_and_memory(command(frames, out))[1])

    yield Case("Parquet of 600 frames with images, memory (PSS)", memory(600), "60 frames", memory(60), 0.8, "MB")


def with_images(data, scratch, frames):
    root, image = repeated_cityscapes(data, scratch, frames), min(data.glob("cityscapes/leftImg8bit/*/*/*.png"))
    if not (root / "leftImg8bit").exists():
        for mask in instance_files(root):
            name = mask.name.replace("gtFine_instanceIds", "leftImg8bit")
            link(image, root / "leftImg8bit/val" / mask.parent.name / name)
    return root


def instance_files(root):
    return sorted(Path(root).glob("gtFine/*/*/*_instanceIds.png"))


def annotate(ids, tuned):
    """The objects and crowds of an instanceIds array. Tuned, it goes to column order once, not for each object."""
    import numpy as np
    from pycocotools import mask as coco

    values = np.flatnonzero(np.bincount(ids.ravel())) if tuned else np.unique(ids)
    ids = np.asfortranarray(ids) if tuned else ids
    for value in values.tolist():
        label = value // 1000 if value >= 1000 else value
        if label in (1, 24, 25, 26, 27, 28, 31, 32, 33):  # the things of wd2eval
            rle = coco.encode(np.asfortranarray((ids == value).view(np.uint8)))
            measures = {"area": int(coco.area(rle)), "bbox": coco.toBbox(rle).tolist()}
            segmentation = {"size": rle["size"], "counts": rle["counts"].decode()}
            yield {"category_id": label, "iscrowd": int(value < 1000), "segmentation": segmentation, **measures}


def coco_script(root, out, kind):
    import cv2

    masks = (cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in instance_files(root))
    Path(out).write_text(json.dumps([annotation for ids in masks for annotation in annotate(ids, kind == "tuned")]))


def contour_script(root, out):
    import cv2
    import numpy as np

    Path(out).mkdir()
    for file in instance_files(root):
        ids, lines = cv2.imread(str(file), cv2.IMREAD_UNCHANGED), []
        for value in np.flatnonzero(np.bincount(ids.ravel())).tolist():
            if value >= 1000 or value == 1:
                contours, _ = cv2.findContours(
                    (ids == value).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
                )
                shares = (np.concatenate(contours)[:, 0] / ids.shape[::-1]).ravel().tolist()
                lines.append(f"{value // 1000}{' %.6f' * len(shares) % tuple(shares)}\n")
        Path(out, f"{file.stem}.txt").write_text("".join(lines))


def loop_encoder(root, size):
    import cv2

    masks = [cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in instance_files(root)[::3]]
    masks = [cv2.resize(ids, SIZES[size], interpolation=cv2.INTER_NEAREST) for ids in masks]
    return lambda ids: list(annotate(ids, tuned=True)), masks


def our_encoder(root, size):
    from dataclasses import replace

    from labelmerge.datasets.parts import open_part
    from labelmerge.outputs.base import Settings
    from labelmerge.outputs.instances import Instances

    part = open_part("cityscapes", root, "wd2eval")
    output = Instances(Settings(part.pipeline.projection.target, ("instances",), ()))
    frames = [replace(f, runs=f.runs.resize(*SIZES[size])) for f in map(part.pipeline.frame, part.refs[::3])]
    return lambda frame: output.write(replace(frame), None), frames  # a copy has no cached areas and boxes


def color_script(root, out):
    import cv2
    import numpy as np
    from cityscapesscripts.helpers.labels import labels

    table = np.zeros((256, 1, 3), np.uint8)
    table[:34, 0] = [label.color[::-1] for label in labels[:34]]
    Path(out).mkdir()
    for file in sorted(Path(root).glob("gtFine/*/*/*_labelIds.png")):
        cv2.imwrite(f"{out}/{file.name}", cv2.LUT(cv2.imread(str(file)), table))
