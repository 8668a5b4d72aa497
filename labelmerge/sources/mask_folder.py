"""A folder of semantic masks, found by the patterns in a policy's `layout`. It has no instances: things are crowds."""

from __future__ import annotations

from functools import cached_property

from labelmerge.core.files import File
from labelmerge.core.frame import Frame, FrameRef, Segment
from labelmerge.core.keys import split_name
from labelmerge.core.relabels import delta_key
from labelmerge.core.tree import Tree
from labelmerge.masks import read_header, read_palette
from labelmerge.policy.schema import MaskLayout
from labelmerge.sources.base import Source, keys_apart
from labelmerge.sources.label_png import read_segments


class MaskFolder(Source):
    @property
    def layout(self) -> MaskLayout:
        if not isinstance(layout := self.taxonomy.spec.layout, MaskLayout):
            raise self.taxonomy.spec.error("`layout` needs patterns: `layout: {masks: 'masks/{split}/{key}.png'}`")
        return layout

    def wanted(self) -> str:
        return f"the folder with {' or '.join(self.layout.masks)}"

    def scan(self, tree: Tree) -> list[FrameRef]:
        layout = self.layout
        for pattern in (*layout.masks, *layout.images):
            if "{key}" not in pattern:
                raise self.taxonomy.spec.error(f"the pattern '{pattern}' needs {{key}} for a frame's name", pattern)
        masks = tree.find(*layout.masks)
        if masks and layout.encoding == "color":
            self._by_colour  # noqa: B018 - a fault of the policy is told once, not for every frame
        taken = {mask.file for mask in masks}
        images = {_identity(found.fields): found.file for found in tree.find(*layout.images) if found.file not in taken}
        own_splits = {name.lower(): split for name, split in layout.splits.items()}
        refs = []
        for file, fields, _ in masks:
            folder, group, name = _identity(fields)
            if not (split := own_splits.get(folder) or split_name(folder or "train")):
                raise file.error(f"'{folder}' is no split. Under `layout`, add `splits: {{{folder}: train}}`.")
            options = ((s, g, name) for s in (folder, "") for g in (group, ""))
            image = next(filter(None, map(images.get, options)), None)
            key = name if name.startswith(f"{group}_") or not group else f"{group}_{name}"
            refs.append(FrameRef(key, split, {"mask": file}, image, group))
        return [ref._replace(extra=ref.key) for ref in keys_apart(refs)]

    def read(self, ref: FrameRef, instances: bool) -> Frame:
        file = ref.labels["mask"]
        if self.layout.encoding == "index":
            runs, values = read_segments(file, "labels", self.taxonomy.by_id)
            if unknown := [value for value in values if value not in self.taxonomy.by_id]:
                raise self.unknown_value(file, unknown[0])
            return Frame(ref, runs, tuple(Segment(value, False, value) for value in values))
        if file.parse(read_header).kind == "palette":
            runs, indexes = read_segments(file, "labels")
            palette = file.parse(read_palette).astype(int)
            if indexes[-1] >= len(palette):
                raise file.error(f"the PNG is damaged: its palette has no entry {indexes[-1]}")
            values = (palette[indexes] @ (1, 256, 65536)).tolist()
        else:
            runs, values = read_segments(file, "colours")
        return Frame(ref, runs, tuple(Segment(self._label_of(file, value), False, value) for value in values))

    def delta_key(self, ref: FrameRef) -> str:
        return delta_key(ref.extra)

    def _label_of(self, file: File, value: int) -> int:
        if value not in self._by_colour:
            raise file.error(
                f"the colour {list(value.to_bytes(3, 'little'))} is no label's in {self.taxonomy.name}. "
                "Add it to the policy; or, if the mask was smoothed or resized, restore the original."
            )
        return self._by_colour[value]

    @cached_property
    def _by_colour(self) -> dict[int, int]:
        """Only colours that the policy states: one inherited from a class says nothing about the files."""
        labels: dict[int, int] = {}
        for spec in self.taxonomy.spec.labels:
            if spec.color:
                label = self.taxonomy[spec.name]
                if (owner := labels.setdefault(int.from_bytes(bytes(spec.color), "little"), label.id)) != label.id:
                    other = self.taxonomy.by_id[owner].name
                    raise spec.error(f"'{label.name}' has the colour of '{other}', so masks cannot tell them apart")
        return labels


def _identity(fields: dict[str, str]) -> tuple[str, str, str]:
    return fields.get("split", "").lower(), fields.get("group", ""), fields["key"]
