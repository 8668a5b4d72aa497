"""Converting IDD, Mapillary Vistas and WildDash, from folders and from zip archives."""

import json
import resource
import zipfile
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    Case,
    cpu_seconds,
    labelmerge,
    link,
    per_call,
    per_frame,
    repeated_cityscapes,
    run,
    script,
)

EXAMPLES = Path(__file__).parents[1] / "examples" / "data"


def cases(data, scratch):
    def convert(src, root, *options, dst="wd2eval"):
        fixed = ("convert", "--src", src, "--dst", dst, "--images", "none", *options)
        return lambda frames, out: labelmerge(*fixed, "--root", root(frames), "--out", out)

    def peer(function, root):
        return lambda frames, out: script(function, root(frames), out)

    def zipped(root):
        return lambda frames: archive(root(frames))

    idd, mvd = partial(repeated_idd, data, scratch), partial(repeated_mvd, data / "mapillary", scratch)
    wilddash, cityscapes = partial(wilddash_like, data, scratch), partial(repeated_cityscapes, data, scratch)
    for src, root in ("idd", idd), ("mvd", mvd), ("wilddash", wilddash):  # fills the kernel cache
        cpu_seconds(convert(src, root)(14, scratch / f"warm-{src}"))

    drawing = per_frame(peer(pillow_drawing, idd), 14, 56)
    yield Case("IDD to semantic + panoptic", per_frame(convert("idd", idd), 14, 714), "Pillow, drawing", drawing, 10)
    reading = per_call(pillow_reading, mvd(1))
    for name, resolve, goal in ("no split rules", "default", 6), ("split rules", "context", 4):
        ours = per_frame(convert("mvd", mvd, "--resolve", resolve, dst="wd2"), 14, 314)
        yield Case(f"MVD, 8 MP, to semantic + panoptic, {name}", ours, "Pillow, only reading", reading, goal)
    ours, opencv = per_frame(convert("wilddash", wilddash), 14, 1014), per_frame(peer(opencv_script, wilddash), 14, 66)
    yield Case("WildDash to semantic + panoptic", ours, "OpenCV, one lookup", opencv, 8)
    ours = per_frame(convert("mvd", partial(whole_mvd, data / "mapillary", scratch), dst="wd2"), 14, 314)
    yield Case("MVD, 8 MP, all three masks compared", ours, "Pillow, only reading", reading)
    small = partial(repeated_mvd, EXAMPLES / "mvd", scratch)
    ours = per_frame(convert("mvd", small, "--resolve", "default"), 14, 2014)
    yield Case("MVD, 0.15 MP, to semantic + panoptic", ours, "Pillow, only reading", per_call(pillow_reading, small(1)))

    for src, root, long in ("cityscapes", cityscapes, 1014), ("idd", idd, 714), ("mvd", mvd, 314):
        from_zip, from_folder = (per_frame(convert(src, where), 14, long) for where in (zipped(root), root))
        yield Case(f"{src} from a zip", from_zip, "from a folder", from_folder, round(1 / 1.3, 2))

    def memory(pack):
        return float(run(script(peak_memory_of_opening, pack(large_mvd(data, scratch)))))

    for name, pack in ("a folder", Path), ("a zip", archive):
        yield Case(f"Memory for 20,000 MVD frames' JSON, from {name}", partial(memory, pack), "budget", 1500, 1, "MB")


def repeated_idd(data, scratch, frames):
    root, real = scratch / f"idd-{frames}", sorted(data.glob("idd/gtFine/*/*/*_polygons.json"))
    for number in range(0 if root.exists() else frames):
        link(real[number % len(real)], root / f"gtFine/train/{number // 50}/frame{number:04}_gtFine_polygons.json")
    return root


def repeated_mvd(source, scratch, frames):
    root = scratch / f"{source.name}-{frames}"
    if not root.exists():
        link(min(source.glob("config*.json")), root / "config.json")
        for number in range(frames):
            link(min(source.glob("training/**/instances/*.png")), root / f"training/instances/{number:022}.png")
    return root


def whole_mvd(source, scratch, frames):
    """Repeats the frame with its labels/, instances/ and panoptic/, as the download has them."""
    root = scratch / f"whole-mvd-{frames}"
    if not root.exists():
        link(min(source.glob("config*.json")), root / "config.json")
        names = [f"{number:022}" for number in range(frames)]
        for role in "labels", "instances", "panoptic":
            for name in names:
                link(min(source.glob(f"training/{role}/*.png")), root / f"training/{role}/{name}.png")
        content = json.loads((index := min(source.glob("training/panoptic/*.json"))).read_text())
        rows = [content["annotations"][0] | {"image_id": name, "file_name": f"{name}.png"} for name in names]
        (root / "training/panoptic" / index.name).write_text(json.dumps(content | {"annotations": rows, "images": []}))
    return root


def wilddash_like(data, scratch, frames):
    """No WildDash frame is at hand. These are the real Cityscapes frames in its form; it has their label ids."""
    import numpy as np
    from PIL import Image

    root, pool = scratch / f"wilddash-{frames}", scratch / "wilddash-pool"
    if not pool.exists():
        pool.mkdir()
        random = np.random.default_rng(0)
        for number, file in enumerate(sorted(data.glob("cityscapes/gtFine/[tv][ra]*/*/*_instanceIds.png"))):
            values, indexes = np.unique(np.array(Image.open(file)), return_inverse=True)
            ids = random.choice(2**24 - 1, len(values), replace=False) + 1
            colours = np.stack([ids & 255, ids >> 8 & 255, ids >> 16], axis=1).astype(np.uint8)
            Image.fromarray(colours[indexes]).save(pool / f"{number}.png")
            rows = []
            for index, value in enumerate(values.tolist()):
                y, x = np.nonzero(indexes == index)
                box = [int(edge) for edge in (x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1)]
                row = {"id": int(ids[index]), "category_id": value // 1000 or value, "iscrowd": int(24 <= value < 1000)}
                rows.append(row | {"area": len(x), "bbox": box})
            (pool / f"{number}.json").write_text(json.dumps(rows))
    if not root.exists():
        real, annotations = sorted(pool.glob("*.png")), []
        for number in range(frames):
            key, mask = f"de{number:04}_100000", real[number % len(real)]
            link(mask, root / f"panoptic/{key}.png")
            rows = json.loads(mask.with_suffix(".json").read_text())
            annotations.append({"image_id": key, "file_name": f"{key}.png", "segments_info": rows})
        categories = json.loads((EXAMPLES / "wilddash/panoptic.json").read_text())["categories"]
        (root / "panoptic.json").write_text(json.dumps({"annotations": annotations, "categories": categories}))
    return root


def large_mvd(data, scratch):
    """panoptic/ alone, so that the JSON is needed: 100 segments a frame, indented as the published files may be."""
    root, real = scratch / "mvd-large", data / "mapillary/training/panoptic"
    if not root.exists():
        link(data / "mapillary/config.json", root / "config.json")
        index = json.loads((real / "panoptic_2018.json").read_text())
        rows = json.dumps((index["annotations"][0]["segments_info"] * 3)[:100], indent=4).replace("\n", "\n" + " " * 12)
        (root / "training/panoptic").mkdir(parents=True)
        with open(root / "training/panoptic/panoptic_2018.json", "w") as stream:
            stream.write(f'{{"categories": {json.dumps(index["categories"])}, "annotations": [')
            for number in range(20_000):
                (root / f"training/panoptic/{number:022}.png").touch()
                stream.write(f'{"," * bool(number)}{{"file_name": "{number:022}.png", "segments_info": {rows}}}')
            stream.write("]}")
    return root


def peak_memory_of_opening(root):
    from labelmerge.datasets.parts import open_part

    open_part("mvd", root, "wd2")
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)


def archive(root):
    path = root.with_name(f"{root.name}.zip")
    if not path.exists():
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for file in sorted(root.rglob("*.*")):
                packed.write(file, file.relative_to(root))
    return path


def pillow_reading(root):
    import numpy as np
    from PIL import Image

    return lambda file: np.array(Image.open(file)), sorted(Path(root).glob("training/instances/*.png"))


def pillow_drawing(root, out):
    """Draws and saves the labels, then the instances, as IDD's own scripts do."""
    from PIL import Image, ImageDraw

    Path(out).mkdir()
    ids = {}
    for number, file in enumerate(sorted(Path(root).glob("gtFine/*/*/*.json"))):
        frame = json.loads(file.read_bytes())
        objects = [item for item in frame["objects"] if not item["deleted"] and len(item["polygon"]) > 2]
        outlines = [list(map(tuple, item["polygon"])) for item in objects]
        labels = [ids.setdefault(item["label"], len(ids)) for item in objects]
        instances = [label * 1000 + index if label % 4 == 0 else label for index, label in enumerate(labels)]
        for mode, values in ("L", labels), ("I;16", instances):
            image = Image.new(mode, (frame["imgWidth"], frame["imgHeight"]))
            draw = ImageDraw.Draw(image)
            for outline, value in zip(outlines, values, strict=True):
                draw.polygon(outline, fill=value)
            image.save(f"{out}/{number}{mode[0]}.png")


def opencv_script(root, out):
    """One lookup from segment id to class and new id. Areas and boxes are merged from the JSON, not measured."""
    import cv2
    import numpy as np

    Path(out).mkdir()
    train_ids = {label: min(label, 26) for label in range(81)}
    table, written = np.zeros(2**24, np.uint32), []
    for frame in json.loads(Path(root, "panoptic.json").read_bytes())["annotations"]:
        merged = {}
        for row in frame["segments_info"]:
            label, (x, y, width, height) = train_ids[row["category_id"]], row["bbox"]
            key = (label, row["id"] if label >= 24 and not row["iscrowd"] else 0)
            new = merged.setdefault(key, {"id": len(merged) + 1, "category_id": label, "area": 0, "edges": []})
            new["area"] += row["area"]
            new["edges"].append((x, y, x + width, y + height))
            table[row["id"]] = new["id"] << 16 | label << 24
        pixels = cv2.cvtColor(cv2.imread(f"{root}/panoptic/{frame['file_name']}"), cv2.COLOR_BGR2RGBA)
        both = table.take(pixels.view("<u4")[..., 0] & 0xFFFFFF).view(np.uint8).reshape(pixels.shape)
        cv2.imwrite(f"{out}/semantic_{frame['file_name']}", cv2.extractChannel(both, 3))
        cv2.imwrite(f"{out}/panoptic_{frame['file_name']}", cv2.cvtColor(both, cv2.COLOR_BGRA2BGR))
        written.append({"file_name": frame["file_name"], "segments_info": list(merged.values())})
    Path(out, "panoptic.json").write_text(json.dumps({"annotations": written}))
