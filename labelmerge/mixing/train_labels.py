"""Says what the labels of one source's train frames are, and how many pixels each has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse

from msgspec import structs

from labelmerge.core.frame import FrameRef
from labelmerge.core.misplaced import Misplaced, misplaced_road_users, unwanted_by_class
from labelmerge.core.sampling import evenly_spaced
from labelmerge.core.unboxed import covered_in_part, has_only_parts, unboxed_things
from labelmerge.datasets.derived import crowd_labels
from labelmerge.datasets.pipeline import Part
from labelmerge.errors import DataError
from labelmerge.mixing.class_filter import class_ids
from labelmerge.mixing.class_ids import ClassIds, joined
from labelmerge.mixing.object_sample import SAMPLED_FRAMES, ObjectSample, ObjectSearch
from labelmerge.policy import Category, IdSpace, Label, Projection, Route, Taxonomy
from labelmerge.policy.projection import label_projection
from labelmerge.policy.riders import Extent, extent
from labelmerge.policy.unpainted import complete_labels

LabelAndValue = tuple[int, int]
"""The id of a label in the files that are read, and the value that its pixels got."""


@dataclass(frozen=True)
class TrainPixels:
    """Counts the pixels of one source's train frames."""

    by_pair: Counter[LabelAndValue] = field(default_factory=Counter)
    exact: bool = False
    """Whether every frame was counted, so that a label without pixels is known not to occur."""


def sample_pixels(part: Part) -> TrainPixels:
    """Counts the pixels of a small source, and estimates those of a large one from a few frames."""
    train = train_frames(part)
    sample = evenly_spaced(train, SAMPLED_FRAMES)
    by_pair, read = Counter[LabelAndValue](), 0
    for ref in sample:
        with suppress(DataError):  # a rerun does not read the frames that are up to date, so they may be bad
            frame = part.pipeline.frame(ref, instances=False)
            read += 1
            for segment, route, area in zip(frame.segments, frame.routes, frame.areas, strict=True):
                if area or segment.box:
                    by_pair[segment.label, route.value] += round(area * len(train) / len(sample))
    return TrainPixels(by_pair, exact=read == len(train))


def train_frames(part: Part) -> list[FrameRef]:
    return [ref for ref in part.refs if ref.split == "train"]


@dataclass(frozen=True, kw_only=True)
class TrainLabel:
    """Describes a label of the original dataset, or the objects that relabels or a teacher have taken out of one.

    Classes are given by name. `own` and `may_be` name classes of the target before the recipe's `fold`.
    """

    name: str
    own: str | None
    """The label's class, or None if it has no single one."""
    may_be: frozenset[str]
    written: str | None
    """The class that the masks give the label, unless the label is `ignored`."""
    ignored: bool = False
    ignore_as: str | None = None
    """The name by which a recipe can `ignore` the label."""
    has_instances: bool = False
    is_unseen: bool = False
    """Whether the source turned out to have no object of this label, although the label would have instances."""
    has_pixels: bool = True
    by_model: bool = False
    exhaustive: bool = True
    extent: Extent | None = None
    pairs: frozenset[LabelAndValue] = frozenset()
    """The keys under which the label's pixels were counted. Labels that an earlier conversion merged share theirs."""

    @property
    def gives_objects(self) -> bool:
        return self.has_instances and not self.is_unseen


class TrainSource:
    """Describes the labels of one source of a mix. For a detector, a source with only val frames counts too."""

    def __init__(self, part: Part, pixels: TrainPixels) -> None:
        self.part, self.name, self.counted = part, part.name, pixels
        self.in_recipe = part.info.name_in_recipe
        self.frames = train_frames(part)
        self.scored_frames = [ref for ref in part.refs if ref.split != "train"]
        self._unfolded = part.info.history(IdSpace(part.target.policy, part.target.ids))
        self._written = part.info.history(part.target)
        self._taught = part.info.history(part.target, train=True)
        self.policy = self._written.source
        self._has_instances = any(map(part.pipeline.source.has_instances, self.frames or part.refs))
        self._has_masks = "masks" in part.pipeline.source.label_forms(part.refs)
        self._unboxed: dict[tuple[frozenset[tuple[str, str]], bool], dict[str, list[str]]] = {}
        self.labels = list(self._policy_labels())
        self.labels += list(self._added_labels())
        self._own: dict[str | None, list[TrainLabel]] = {}
        for label in self.labels:
            self._own.setdefault(label.own, []).append(label)
        self._hosts: dict[str, list[TrainLabel]] = {}
        for label in self.labels:
            for name in filterfalse(self._tells_apart, label.may_be):
                self._hosts.setdefault(name, []).append(label)
        self._misplaced = self._misplaced_in(self._unfolded)
        self._unwanted: dict[tuple[frozenset[tuple[str, str]], tuple[str, ...]], dict[str, list[Misplaced]]] = {}
        self._add_hosts_of_parts()

    def labels_of(self, name: str) -> list[TrainLabel]:
        """Returns the labels whose own class is this one."""
        return self._own.get(name, [])

    def hosts(self, name: str) -> list[TrainLabel]:
        """Returns the hosts of a class: the labels that may hold it, or a part for which the source has no label."""
        return self._hosts.get(name, [])

    def main_host(self, name: str) -> TrainLabel | None:
        """Returns the host that the dataset's policy gives a class to. The other hosts hold it only by mistake."""
        holder = self._holder(name, self.policy)
        return next((label for label in self.hosts(name) if label.name == holder.name), None)

    def sets_aside(self, name: str) -> bool:
        """Tells whether the dataset's label for a class is one that the masks ignore, as `static` is for lamps."""
        holder, parent = self._holder(name, self.policy), self.policy.parent
        # The void also gets every class that its policy does not mention.
        is_meant = holder != self.policy.void or (
            parent is not None and self._holder(name, parent).name in holder.named
        )
        return is_meant and holder.name in self._without_class

    def occurs(self, label: TrainLabel) -> bool:
        return bool(label.pairs) or not self.counted.exact or (label.gives_objects and not label.has_pixels)

    def pixels(self, labels: Iterable[TrainLabel]) -> int:
        pairs = {pair for label in labels for pair in label.pairs}
        return sum(self.counted.by_pair[pair] for pair in pairs)

    def unboxed(self, target: IdSpace, keeps_regions: bool) -> dict[str, list[str]]:
        """Returns the result of `unboxed_things` for the source, in a target that may fold more than its own."""
        if (key := (frozenset(target.fold.items()), keeps_regions)) not in self._unboxed:
            own, info = self.part.target, self.part.info
            # A fold may give a class to a wide label, whose instances then are objects.
            wide = dict.fromkeys((label.name for label in self.wide_labels if label.has_instances), "masks")
            info = structs.replace(
                info, objects=wide | (info.objects or {}), regions=info.regions if keeps_regions else []
            )
            folded = IdSpace(own.policy, own.ids, target.fold, own.stuff)
            self._unboxed[key] = unboxed_things(
                info, self._written if target.fold == own.fold else info.history(folded)
            )
        return self._unboxed[key]

    def unwanted(self, target: IdSpace) -> dict[str, list[Misplaced]]:
        """Returns the result of `unwanted_by_class` for the source, in a target with any `fold` and `stuff`."""
        if not self._misplaced and not any(label.gives_objects for label in self.wide_labels):
            return {}
        if (key := (frozenset(target.fold.items()), tuple(target.stuff))) not in self._unwanted:
            self._unwanted[key] = unwanted_by_class(self._misplaced_in(self.part.info.history(target)))
        return self._unwanted[key]

    def _misplaced_in(self, history: Projection) -> list[Misplaced]:
        listed = {label.name for label in self.labels if label.gives_objects}
        return misplaced_road_users(history, listed, self.part.info.relabel_classes)

    def has_only_parts(self, thing: Category) -> bool:
        return has_only_parts(self.part.info, self._written, thing)

    def has_only_crowds(self, name: str) -> bool:
        """Tells whether every object of a thing is within a crowd, whether that has a mask or just a box."""
        return self.paints_all_of(name) or (name in self.part.info.crowds and self._is_painted(name))

    def paints_all_of(self, name: str) -> bool:
        """Tells whether the source labels every pixel of a thing, but lists none of its objects."""
        return name in self._crowd_labels and self._is_painted(name)

    def may_be_detected(self, name: str) -> bool:
        """Tells whether `complete` would look for boxes of a thing in the source's photographs, and has not yet."""
        info, has_photographs = self.part.info, any(ref.image for ref in self.frames)
        return has_photographs and name in info.unboxed and not info.completions and name not in self._crowd_labels

    def has_no_frame_with(self, name: str) -> bool:
        """Tells whether a recipe's `without` has left only frames that are known to show nothing of a thing."""
        return self._is_left_out(name) and self.paints_all_of(name)

    def has_no_frame_with_label(self, name: str) -> bool:
        """Tells whether a recipe's `without` has dropped every frame that shows one of the source's own labels."""
        label = next((label for label in self.labels if label.name == name), None)
        if not label or not label.exhaustive or label.is_unseen:
            return False
        is_named = any(self.policy.by_id[value].name == name for value in self._without.labels)
        return is_named or bool(label.written and self._is_left_out(label.written))

    def _is_left_out(self, name: str) -> bool:
        """Tells whether the recipe's `without` names a class of the target."""
        return any(self.part.target.categories[value].name == name for value in self._without.values)

    @cached_property
    def _without(self) -> ClassIds:
        """Returns what the names in the recipe's `without` mean, as the filter reads them."""
        names = (name for names in self.part.info.stated("without") for name in names)
        return joined([ids for name in names if (ids := class_ids(name, self._written))])

    @cached_property
    def searches(self) -> dict[str, ObjectSearch]:
        """Returns a search for objects in the train frames, and one in the val and test frames."""
        return {"train": ObjectSearch(self.part, self.frames), "val": ObjectSearch(self.part, self.scored_frames)}

    @cached_property
    def sample(self) -> ObjectSample:
        return ObjectSample(self.part, self.part.refs)

    @cached_property
    def _crowd_labels(self) -> dict[str, list[str]]:
        return crowd_labels(self.part)

    def _is_painted(self, name: str) -> bool:
        own = [label for label in self.labels if label.written == name and not label.by_model]
        is_painted = bool(own) and all(label.exhaustive and not label.is_unseen for label in own)
        return is_painted and name not in self.covered_in_part

    @cached_property
    def covered_in_part(self) -> dict[str, list[str]]:
        """Returns the things of which the source's labels cover only a part, each with those labels."""
        unseen = {label.name for label in self.labels if label.is_unseen}
        return covered_in_part(self._written, [label.name for label in self.policy if label.name not in unseen])

    @cached_property
    def wide_labels(self) -> list[TrainLabel]:
        """Returns the labels that have a set and no class."""
        return [label for label in self.labels if label.may_be and not label.written]

    def wide_labels_in(self, target: IdSpace, touching: Collection[str]) -> dict[str, str | None]:
        """Returns the class that each wide label gets in a target that folds more, if it may be one of `touching`."""
        names = [label.name for label in self.wide_labels if not label.may_be.isdisjoint(touching)]
        if not names:
            return {}
        history = self.part.info.history(target)
        return {name: _class_name(history.route(self.policy[name].id)) for name in names}

    @cached_property
    def _without_class(self) -> set[str]:
        return {label.name for label in self.labels if not label.written}

    def _holder(self, name: str, policy: Taxonomy) -> Label:
        """Returns the label that the dataset's policy, or one of its parents, has for a class of the target."""
        target = self._unfolded.target.taxonomy
        return label_projection(target, policy).route(target[name].id).label

    def _tells_apart(self, name: str) -> bool:
        """Tells whether the source keeps a class out of its other labels, even if the recipe ignores that class."""
        return name in self._own or self.part.target.fold.get(name, name) in self.part.info.completed_classes

    def _add_hosts_of_parts(self) -> None:
        """Adds the labels that hold a part of a class for which the source also has a label of its own.

        A source with `bicycle` has a label for a class of cyclists, but its `person` still holds their riders.
        """
        info = self.part.info
        for name, host in dict.fromkeys((one.wanted.name, one.label) for one in self._misplaced if one.wanted):
            if name in self._own and self.part.target.fold.get(name, name) not in info.completed_classes:
                self._hosts.setdefault(name, []).extend(label for label in self.labels if label.name == host)

    def _policy_labels(self) -> Iterator[TrainLabel]:
        info, classes = self.part.info, self._unfolded.target.categories
        absent = () if self.part.folder else self.part.pipeline.source.absent
        exhaustive = {label.name for label in complete_labels(self.policy, info.may_lack_shapes)}
        for label, guess in self._unfolded.cases(info.resolved_by_context):
            unfolded, written = self._unfolded.route(label.id, guess=guess), self._written.route(label.id, guess=guess)
            if label.name in absent or _class_name(written) in info.unsupplied:
                continue
            taught, last = self._taught.route(label.id, guess=guess), self._written.last_label(label.id, guess=guess)
            form = (info.objects or {}).get(label.name)
            has_instances = bool(form) or (self._gives_instances(label, unfolded, written) and not written.is_part)
            yield TrainLabel(
                name=label.name,
                own=_class_name(unfolded),
                may_be=frozenset(classes[value].name for value in unfolded.candidates),
                written=_class_name(written),
                ignored=(taught.value, taught.candidates) != (written.value, written.candidates),
                ignore_as=last.name,
                has_instances=has_instances,
                is_unseen=has_instances and not form and written.value in self.part.target.things,
                has_pixels=self._has_masks and form != "boxes",
                exhaustive=label.name in exhaustive,
                extent=extent(self.policy, label.name),
                pairs=self._pairs(taught.value, None if self.part.is_as_stored else last.id),
            )

    def _gives_instances(self, label: Label, unfolded: Route, written: Route) -> bool:
        if not self.part.folder:
            return self._has_instances and label.thing
        is_thing = unfolded.category is not None and unfolded.category.thing
        return is_thing and _class_name(written) not in self.part.info.crowds

    def _added_labels(self) -> Iterator[TrainLabel]:
        """Yields the classes that the source has only through relabels or completions."""
        info, target = self.part.info, self.part.target
        claimed = {pair for label in self.labels for pair in label.pairs}
        for name in sorted(self._relabelled() - {label.own for label in self.labels}):
            if written := target.category(name):
                pairs = self._pairs(written.id) - claimed
                yield TrainLabel(
                    name=name, own=name, may_be=frozenset(), written=written.name, has_instances=True, pairs=pairs
                )
        for name in sorted(info.completed_classes.intersection(info.unsupplied)):
            if written := target.category(name):
                yield from self._completed(name, written.id)

    def _relabelled(self) -> set[str]:
        info, target = self.part.info, self.part.target
        if not info.earlier and not self.part.folder and not any(ref.relabels for ref in self.frames or self.part.refs):
            return set()
        routes = (self._unfolded.route(self.policy.void.id, relabel=name) for name in info.relabel_classes)
        # If relabels rule out all parts of a class but one, an object is that part, although no file names it.
        supplied = {c.name for c in target.categories.values()} - {*info.unsupplied, *target.fold}
        implied = supplied - {label.written for label in self.labels}
        return implied | {route.category.name for route in routes if route.category}

    def _completed(self, name: str, value: int) -> Iterator[TrainLabel]:
        as_crowd = any(name in completion.crowds for completion in self.part.info.completions)
        for label in self.policy:
            if value in self._written.route(label.id).possible and label.name not in self._taught.ignore:
                yield TrainLabel(
                    name=label.name,
                    own=name,
                    may_be=frozenset(),
                    written=name,
                    ignore_as=None if self.part.folder else label.name,
                    has_instances=not as_crowd,
                    by_model=True,
                    pairs=self._pairs(value, None if self.part.folder else label.id),
                )

    def _pairs(self, value: int, label: int | None = None) -> frozenset[LabelAndValue]:
        """Returns the counted pairs that have this value, and this label if one is given."""
        return frozenset(pair for pair in self.counted.by_pair if pair[1] == value and label in (None, pair[0]))


def _class_name(route: Route) -> str | None:
    return route.category.name if route.category else None
