"""Finds the classes on which the sources of a mix would teach a model different things."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from labelmerge.mixing.kinship import broader_classes, is_sibling_host
from labelmerge.mixing.train_labels import TrainLabel, TrainSource
from labelmerge.outputs.registry import DETECTOR_FORMATS, keep_boxes
from labelmerge.policy import Category, IdSpace
from labelmerge.policy.riders import Extent

INSTANCE_MASKS = frozenset({"panoptic", "cityscapes", "voc"})
PLAIN_MASKS = INSTANCE_MASKS | {"semantic", "color"}
"""The formats that give each pixel one class."""

ConflictKind = Literal["hidden", "crowd", "background", "unpainted", "parts", "extra"]
"""The ways in which sources can contradict each other about a class.

`hidden`: some sources call the class something else. `crowd`: some give it no instances. `background`: some leave its
objects out, so a detector would learn them as background. `unpainted`: annotators may have skipped objects, with the
same effect. `parts`: some draw a rider and the cycle as one object of the class, and some as two. `extra`:
some box road users as the class that are background in the target, as `person` makes pedestrians of riders.
"""

Side = Literal["train", "val"]
"""Whether frames are trained on or scored. Test frames count as val, since both are scored."""

LabelsBySource = dict[TrainSource, list[TrainLabel]]


class Contradiction(NamedTuple):
    """Holds a class, the labels that teach it, and the labels that teach otherwise."""

    name: str
    kind: ConflictKind
    suppliers: LabelsBySource
    culprits: LabelsBySource
    to_detector: bool
    """Whether the contradiction reaches a detector. Its lists of objects have neither label sets nor ignored pixels."""
    sides: Mapping[TrainSource, Sequence[Side]] = {}
    """The sides on which each culprit's objects pass for background. Hidden and crowd conflicts affect only train."""

    def sides_of(self, source: TrainSource) -> Sequence[Side]:
        return self.sides.get(source, ("train",))


@dataclass(frozen=True)
class RecipeChanges:
    """Holds the keys that a remedy adds to a recipe."""

    fold: Mapping[str, str] = field(default_factory=dict)
    stuff: tuple[str, ...] = ()
    ignore: frozenset[tuple[str, str]] = frozenset()
    """Pairs of a source's name in the recipe and one of its labels."""
    left_out: frozenset[str] = frozenset()
    """The sources that give no train frames."""
    unscored: frozenset[str] = frozenset()
    """The sources that give no val or test frames."""
    derived: frozenset[tuple[str, str]] = frozenset()
    """Pairs of a source and a class whose connected regions become objects."""
    without: frozenset[tuple[str, str]] = frozenset()
    """Pairs of a source and a class whose frames it leaves out."""

    def __or__(self, later: RecipeChanges) -> RecipeChanges:
        stuff = tuple(dict.fromkeys(self.stuff + later.stuff))
        fold = joined_folds(self.fold, later.fold)
        return RecipeChanges(
            fold,
            stuff,
            self.ignore | later.ignore,
            self.left_out | later.left_out,
            self.unscored | later.unscored,
            self.derived | later.derived,
            self.without | later.without,
        )


def joined_folds(first: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """Returns one fold that has the same effect as applying `first` and then `later`."""
    return {old: later.get(new, new) for old, new in first.items()} | dict(later)


@dataclass(frozen=True)
class TrainingSetup:
    """Works out what some sources would teach a model, in some formats and after some changes to their recipe."""

    sources: Sequence[TrainSource]
    """The sources of the mix, which all have the same target."""
    formats: Collection[str]
    broader: Mapping[str, frozenset[str]]
    changes: RecipeChanges = field(default_factory=RecipeChanges)
    same_fold: TrainingSetup | None = None
    """An earlier setup with the same fold. It has already worked out which class each label is written as."""

    @staticmethod
    def of(sources: Sequence[TrainSource], formats: Collection[str]) -> TrainingSetup:
        return TrainingSetup(sources, formats, broader_classes(sources[0].part.target))

    def changed(self, changes: RecipeChanges) -> TrainingSetup:
        if changes == RecipeChanges():
            return self
        same_fold = None if changes.fold else self.same_fold or self
        return TrainingSetup(self.sources, self.formats, self.broader, self.changes | changes, same_fold)

    @cached_property
    def target(self) -> IdSpace:
        own, changes = self.sources[0].part.target, self.changes
        if not changes.fold and not changes.stuff:
            return own
        return IdSpace(own.policy, own.ids, joined_folds(own.fold, changes.fold), [*own.stuff, *changes.stuff])

    @cached_property
    def for_detector(self) -> bool:
        return not DETECTOR_FORMATS.isdisjoint(self.formats)

    @cached_property
    def keeps_boxes(self) -> bool:
        return keep_boxes(self.formats)

    @cached_property
    def things(self) -> dict[str, Category]:
        return {c.name: c for c in self.target.categories.values() if c.thing and c.name not in self.target.fold}

    @cached_property
    def _keeps_regions(self) -> bool:
        """Tells whether the formats keep every ignored region. `instances` lacks those that have only a mask."""
        return "instances" not in self.formats

    def unboxed(self, source: TrainSource) -> dict[str, list[str]]:
        """Returns each thing whose objects a source does not all list, as `unboxed_things` does."""
        return source.unboxed(self.target, self._keeps_regions)

    def written(self, source: TrainSource, label: TrainLabel) -> str | None:
        """Returns the class that a label has in the masks, unless the recipe ignores it."""
        if label.written:
            return self.changes.fold.get(label.written, label.written)
        return self._wide_labels.get(source, {}).get(label.name)

    def taught(self, source: TrainSource, label: TrainLabel) -> str | None:
        """Returns the class that a label's pixels teach, or None if they are ignored or there are none."""
        if self._is_ignored(source, label) or not source.occurs(label) or not self._keeps(label):
            return None
        return self.written(source, label)

    @cached_property
    def contradictions(self) -> list[Contradiction]:
        """Returns the contradictions about all classes, in the order of the target."""
        return [found for name in self.broader for found in self.about(name)]

    def about(self, name: str) -> list[Contradiction]:
        """Returns the contradictions about one class."""
        if name not in self._found:
            self._found[name] = [*self._hidden(name), *self.about_lists(name)]
        return self._found[name]

    def about_lists(self, name: str) -> list[Contradiction]:
        """Returns the contradictions about which objects of a class are listed. They are quicker to find than all."""
        return [*self._about_objects(name), *self._parts(name), *self._extra(name)]

    @cached_property
    def _found(self) -> dict[str, list[Contradiction]]:
        return {}

    def classes_at_risk(self, after: TrainingSetup) -> Iterator[str]:
        """Yields, perhaps several times, the only classes that can have more culprits in `after`.

        A class is safe if it stays as it is, and so do all labels that are or may be it. Giving up frames and deriving
        objects only ever remove culprits.
        """
        old, new = self.changes, after.changes
        if (old.fold, old.stuff, old.ignore) == (new.fold, new.stuff, new.ignore):
            return
        yield from (name for name in self.broader if self.target.category(name) != after.target.category(name))
        for source in after.sides:
            for label in source.labels:
                if (was := self._effect(source, label)) != (becomes := after._effect(source, label)):
                    yield from filter(None, [label.own, was[0], becomes[0]])
                    # A label that keeps its class can harm what it holds only by no longer listing those objects.
                    yield from label.may_be if was[0] != becomes[0] or label.gives_objects else ()
        for source in after.sides if self.for_detector and old.fold != new.fold else ():
            first, second = self.unboxed(source), after.unboxed(source)
            yield from (name for name in first | second if first.get(name) != second.get(name))
        for source in after.sides if self.for_detector else ():
            yield from source.unwanted(after.target)

    def _effect(self, source: TrainSource, label: TrainLabel) -> tuple[str | None, bool, bool]:
        """Returns all that changes can do to a label: its class, whether that is a thing, and whether it is ignored."""
        written = self.written(source, label)
        return written, written in self.things, self._is_ignored(source, label)

    def _suppliers(self, name: str) -> LabelsBySource:
        """Returns the labels that are this class of the target before folding, and that teach something."""
        pairs = ((source, labels) for source in self.remaining if (labels := source.labels_of(name)))
        return _nonempty({source: [x for x in labels if self.taught(source, x)] for source, labels in pairs})

    @cached_property
    def remaining(self) -> list[TrainSource]:
        """Returns the sources that still have train frames."""
        return [source for source, sides in self.sides.items() if "train" in sides]

    @cached_property
    def sides(self) -> dict[TrainSource, list[Side]]:
        """Returns the sources that still have frames, each with the sides on which it has them."""
        sides: dict[TrainSource, list[Side]] = {source: [] for source in self.sources}
        for source, own in sides.items():
            own += ["train"] if source.frames and source.in_recipe not in self.changes.left_out else []
            own += ["val"] if source.scored_frames and source.in_recipe not in self.changes.unscored else []
        return {source: own for source, own in sides.items() if own}

    def teaches(self, name: str) -> bool:
        """Tells whether any pixel teaches a class."""
        return any(self.taught(source, x) for source in self.remaining for x in self._by_class[source].get(name, []))

    def lists_objects(self, source: TrainSource) -> bool:
        """Tells whether a source gives a detector any object."""
        return any(self._is_listed(source, label) for label in source.labels)

    def has_objects(self, name: str, side: Side) -> bool:
        """Tells whether any source still gives a detector an object of this class on this side."""
        names = {name, *(old for old, new in self.changes.fold.items() if new == name)}
        for source in (source for source, sides in self.sides.items() if side in sides):
            labels = [x for x in self._objects_of(source, name) if self._keeps(x)]
            # The frames are read without the new folds, which may give a wide label a class.
            if labels and (not all(x.written for x in labels) or source.searches[side].may_have(names)):
                return True
        return False

    @cached_property
    def _wide_labels(self) -> dict[TrainSource, dict[str, str | None]]:
        if self.same_fold:
            return self.same_fold._wide_labels
        folded = self.changes.fold.keys() | self.changes.fold.values()
        return {source: source.wide_labels_in(self.target, folded) for source in self.sources if folded}

    def _hidden(self, name: str) -> Iterator[Contradiction]:
        written = self.target.category(name)
        if not written or not (suppliers := self._suppliers(name)):
            return
        culprits = _nonempty({s: self._hiding(s, name, written.name) for s in self.remaining if s.hosts(name)})
        boxed = _nonempty({s: [x for x in labels if self._is_listed(s, x)] for s, labels in culprits.items()})
        is_painted = any(label.has_pixels for labels in suppliers.values() for label in labels)
        if is_painted and not PLAIN_MASKS.isdisjoint(self.formats) and (shown := self._shown(culprits)):
            yield Contradiction(name, "hidden", suppliers, shown, to_detector=bool(boxed))
        elif boxed:
            yield Contradiction(name, "hidden", suppliers, boxed, to_detector=True)

    def _shown(self, labels: LabelsBySource) -> LabelsBySource:
        """Returns the labels that are in the masks or in a list of objects."""
        return _nonempty({s: [x for x in own if x.has_pixels or self._is_listed(s, x)] for s, own in labels.items()})

    def _hiding(self, source: TrainSource, name: str, written: str) -> list[TrainLabel]:
        """Returns a source's labels that hold pixels of a class but teach another class than `written`."""
        if source.sets_aside(name):  # its other labels hold the class only by mistake
            return []
        hosts = source.hosts(name)
        if any(self.written(source, host) == written and self._is_usual(source, name, host) for host in hosts):
            return []
        return [host for host in hosts if self.taught(source, host) not in (None, written)]

    def _is_usual(self, source: TrainSource, name: str, host: TrainLabel) -> bool:
        """Tells whether a label holds enough of a class that folding the class into it settles the conflict."""
        main = source.main_host(name)
        if main is None or main.own is None or main.own == host.own:
            return True
        return is_sibling_host(name, main.own, host.own, self.broader)

    def _is_listed(self, source: TrainSource, label: TrainLabel) -> bool:
        """Tells whether a detector learns a label's objects."""
        return self.for_detector and label.gives_objects and self.taught(source, label) in self.things

    def _about_objects(self, name: str) -> Iterator[Contradiction]:
        if name in self.things and self.for_detector:
            yield from self._for_detector(name)
        elif name in self.things and INSTANCE_MASKS.intersection(self.formats):
            own = {source: self._by_class[source].get(name, []) for source in self.remaining}
            objects = {s: [x for x in own[s] if x.has_instances or self.things[name].single] for s in own}
            suppliers = _nonempty({s: [x for x in labels if self.taught(s, x)] for s, labels in objects.items()})
            crowds = _nonempty({s: [x for x in own[s] if self.taught(s, x)] for s in own if not objects[s]})
            if suppliers and crowds:
                yield Contradiction(name, "crowd", suppliers, crowds, to_detector=False)

    def _for_detector(self, name: str) -> Iterator[Contradiction]:
        """Yields the contradictions in which a detector takes objects for background, in train or in val."""
        objects = {source: self._objects_of(source, name) for source in self.sides}
        suppliers = _nonempty({s: [x for x in labels if self.taught(s, x)] for s, labels in objects.items()})
        faulty = {s: [x for x in sides if self._lacks(s, name, x, objects[s])] for s, sides in self.sides.items()}
        if suppliers and (sides := {source: own for source, own in faulty.items() if own}):
            culprits = {source: self._unlisted(source, name) for source in sides}
            yield Contradiction(name, "background", suppliers, culprits, True, sides)
        # Even if nobody painted any object of a class, the frames may still show some.
        listing = {s: [x for x in self._by_class[s].get(name, []) if x.gives_objects] for s in self.sides}
        if skipping := _nonempty({s: [x for x in labels if not x.exhaustive] for s, labels in listing.items()}):
            sides = {source: self.sides[source] for source in skipping}
            yield Contradiction(name, "unpainted", _nonempty(listing), skipping, True, sides)

    def _parts(self, name: str) -> Iterator[Contradiction]:
        """Yields the contradiction in which a class gets one object for a cyclist from some sources, and two else."""
        if name not in self.things or not (self.for_detector or INSTANCE_MASKS.intersection(self.formats)):
            return

        def labels_for(*extents: Extent) -> LabelsBySource:
            objects = {source: filter(self._keeps, self._objects_of(source, name)) for source in self.sides}
            return _nonempty({source: [x for x in own if x.extent in extents] for source, own in objects.items()})

        wholes = labels_for("both")
        if wholes and (parts := {s: own for s, own in labels_for("rider", "cycle").items() if s not in wholes}):
            sides = {source: self.sides[source] for source in parts}
            yield Contradiction(name, "parts", wholes, parts, self.for_detector, sides)

    def _extra(self, name: str) -> Iterator[Contradiction]:
        """Yields the contradiction in which a detector learns road users as a class that leaves them out."""
        if name not in self.things or not self.for_detector:
            return
        objects = {source: list(filter(self._keeps, self._objects_of(source, name))) for source in self.sides}
        hosts = {s: {one.label for one in s.unwanted(self.target).get(name, ())} for s, own in objects.items() if own}
        if culprits := _nonempty({s: [x for x in objects[s] if x.name in names] for s, names in hosts.items()}):
            sides = {source: self.sides[source] for source in culprits}
            yield Contradiction(name, "extra", _nonempty(objects), culprits, True, sides)

    def _objects_of(self, source: TrainSource, name: str) -> list[TrainLabel]:
        return [x for x in self._by_class[source].get(name, []) if x.gives_objects or self.things[name].single]

    def _lacks(self, source: TrainSource, name: str, side: Side, objects: list[TrainLabel]) -> bool:
        """Tells whether a source's train or val frames may show objects of a thing that they do not list."""
        if (source.in_recipe, name) in self.changes.derived | self.changes.without and source.paints_all_of(name):
            return False
        if source.has_no_frame_with(name) or (side == "train" and self._is_completed(source, name)):
            return False
        if self._keeps_regions and source.has_only_parts(self.things[name]):
            return False
        missing = self.unboxed(source).get(name)
        if missing is not None and not (missing and all(map(source.has_no_frame_with_label, missing))):
            return True
        # The source lists the thing, but the recipe or its formats may drop those objects.

        def is_kept(label: TrainLabel) -> bool:
            is_ignored = side == "train" and self._is_ignored(source, label)
            return self._keeps(label) and self.written(source, label) in self.things and not is_ignored

        if own := [label for label in objects if not label.by_model]:
            return not all(map(is_kept, own))
        hosts = [label for label in source.hosts(name) if label.gives_objects]
        return bool(hosts) and not any(map(is_kept, hosts))

    def _is_completed(self, source: TrainSource, name: str) -> bool:
        info = source.part.info
        return name in info.completed_objects or (self.keeps_boxes and name in info.completed_boxes)

    def _unlisted(self, source: TrainSource, name: str) -> list[TrainLabel]:
        """Returns the labels that hold those objects of a thing which a source does not list."""
        if missing := self.unboxed(source).get(name):
            return [
                label
                for label in source.labels
                if label.name in missing and not source.has_no_frame_with_label(label.name)
            ]
        own = [label for label in self._by_class[source].get(name, []) if not label.by_model]
        return own or [label for label in source.hosts(name) if not label.own]

    def _keeps(self, label: TrainLabel) -> bool:
        """Tells whether any of the formats can hold a label. Masks cannot hold a label that has only boxes."""
        return label.has_pixels or self.keeps_boxes

    @cached_property
    def _by_class(self) -> dict[TrainSource, dict[str | None, list[TrainLabel]]]:
        if self.same_fold:
            return self.same_fold._by_class
        by_class: dict[TrainSource, dict[str | None, list[TrainLabel]]] = {source: {} for source in self.sources}
        for source, own in by_class.items():
            for label in source.labels:
                own.setdefault(self.written(source, label), []).append(label)
        return by_class

    def _is_ignored(self, source: TrainSource, label: TrainLabel) -> bool:
        return label.ignored or (source.in_recipe, label.ignore_as) in self.changes.ignore


def _nonempty(labels: LabelsBySource) -> LabelsBySource:
    return {source: own for source, own in labels.items() if own}
