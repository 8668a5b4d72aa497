"""Cityscapes' fine and coarse annotations, from the shipped PNGs: redrawn polygons would differ at the edges."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from labelmerge.core.files import File
from labelmerge.core.frame import Frame, FrameRef, Segment
from labelmerge.core.keys import split_name
from labelmerge.core.tree import Tree
from labelmerge.sources.base import Source
from labelmerge.sources.label_png import read_segments

ROLES = {"labels": "labelIds.png", "instances": "instanceIds.png", "polygons": "polygons.json"}


class Cityscapes(Source):
    kind = "gtFine"
    expects = "gtFine/<split>/<city>/*_gtFine_labelIds.png"
    placeholder_splits = ("test",)

    def scan(self, tree: Tree) -> Iterator[FrameRef]:
        tree = tree.around(self.kind)
        patterns = [f"{{split}}/{{city}}/{{key}}_{self.kind}_{ending}" for ending in ROLES.values()]
        found = tree.find(*(f"{self.kind}/{pattern}" for pattern in patterns)) or tree.find(*patterns)
        role_of = {ending.lower(): role for role, ending in ROLES.items()}
        frames: dict[tuple[str, str, str], dict[str, File]] = {}
        for file, fields, _ in found:
            role = role_of[file.name.rpartition("_")[2].lower()]
            frames.setdefault((fields["split"], fields["city"], fields["key"]), {})[role] = file
        if all(set(files) == {"polygons"} for files in frames.values()):  # IDD has the same tree
            return
        photos = tree.find("leftImg8bit/{split}/{city}/{key}_leftImg8bit.{ext}")
        images = {photo.fields["key"]: photo.file for photo in photos}
        for (folder, city, key), files in frames.items():
            if split := split_name(folder):
                yield FrameRef(key, split, files, images.get(key), city)

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        role = self._role(ref, instances)
        file = ref.labels[role]
        runs, values = read_segments(file, "instances" if role == "instances" else "labels")
        segments = []
        for value in values:
            # An instance is its label x 1000 + a number. Stuff and crowds have the bare label.
            instance = role == "instances" and value >= 1000
            label = self.taxonomy.by_id.get(value // 1000 if instance else value)
            if label is None or (instance and not label.thing):
                raise self.unknown_value(file, value)
            segments.append(Segment(label.id, instance, value))
        return Frame(ref, runs, tuple(segments))

    def inputs(self, ref: FrameRef, instances: bool) -> Iterable[File]:
        return ref.labels.values() if ref.relabels else [ref.labels[self._role(ref, instances)]]

    def _role(self, ref: FrameRef, instances: bool) -> str:
        if "labels" in ref.labels and not instances:
            return "labels"
        if "instances" in ref.labels:
            return "instances"
        if "labels" in ref.labels:
            raise ref.labels["labels"].error(
                "has no *_instanceIds.png beside it, and instances are needed here. "
                "Unpack the whole download, or ask for --format semantic without relabels."
            )
        raise ref.labels["polygons"].error("has no *_labelIds.png or *_instanceIds.png beside it. Unpack them too.")


class CityscapesCoarse(Cityscapes):
    kind = "gtCoarse"
    expects = "gtCoarse/<split>/<city>/*_gtCoarse_labelIds.png"
