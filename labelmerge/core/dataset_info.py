"""Defines `dataset.json`, which says what a converted folder holds and how it was made. It is written last."""

from __future__ import annotations

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from labelmerge.core.history import History, next_step
from labelmerge.core.stored_terms import StoredTerms
from labelmerge.files.json_file import pretty_json
from labelmerge.policy import IdSpace, Projection, Taxonomy
from labelmerge.policy.catalog import restore

FILE_NAME = "dataset.json"
FORMAT_VERSION = 2
ORIGINS = "splits/origins.json"
"""The file that gives, for each key, the frame's source, its key in the original dataset and its group."""
CLIPS = "splits/clips.json"
"""The file that gives each video frame's clip and position, by key. A folder of stills has no such file."""

ObjectForm = Literal["masks", "boxes"]
"""Whether a label's objects have pixels, or only a box."""


class ClassInfo(msgspec.Struct):
    id: int
    name: str
    color: tuple[int, int, int]
    thing: bool
    supercategory: str


class PolicyInfo(msgspec.Struct):
    name: str
    sha256: str
    definition: Any
    """A built-in policy's name, or all of a user's policy, so that the folder opens without their files."""

    def taxonomy(self) -> Taxonomy:
        """Returns the policy as it was, although the built-in ones may have changed since."""
        return restore(self.definition, self.sha256)


def policy_info(taxonomy: Taxonomy) -> PolicyInfo:
    return PolicyInfo(taxonomy.name, taxonomy.fingerprint, taxonomy.stored())


class EarlierConversion(msgspec.Struct):
    """Records an earlier conversion of a source's frames: its target, and what its `SourceInfo` said."""

    policy: PolicyInfo
    ids: str
    fold: dict[str, str]
    stuff: list[str]
    options: dict[str, Any]
    relabels: list[dict[str, str]]
    relabelled: dict[str, dict[str, int]] = {}

    def space(self) -> IdSpace:
        return IdSpace(self.policy.taxonomy(), self.ids, self.fold, self.stuff)


class CompletionInfo(msgspec.Struct):
    """Says that a source's train frames are partly model-labelled."""

    teacher: str
    sha256: str
    classes: list[str]
    """The classes that the teacher found within the source's labels, and that those no longer hide."""
    crowds: list[str]
    """The members of `classes` that are things but got no instances."""
    model_labelled_pixels: dict[str, int] = {}
    """The number of pixels whose class the teacher changed, by new class, over all frames that it completed."""
    untested: list[str] = []
    """The classes that the teacher wrote although no source could test it on them."""
    boxed: list[str] = []
    """The classes of which the teacher boxed most objects, or marked them as regions to ignore."""
    model_labelled_objects: dict[str, int] = {}
    model_labelled_regions: dict[str, int] = {}
    """The number of ignored regions that the teacher added, by class."""
    settings: int | None = None
    """A checksum of the teacher and of what it was allowed to write. Completing more frames does not change it."""

    def __post_init__(self) -> None:
        # Release 0.2 listed every class that the teacher could name, even if it had found none.
        self.classes = [name for name in self.classes if self.model_labelled_pixels.get(name)]
        self.crowds = [name for name in self.crowds if name in self.classes]

    @property
    def written(self) -> list[str]:
        """Returns every class of which the teacher wrote pixels, objects or regions."""
        counted = *self.model_labelled_pixels, *self.model_labelled_objects, *self.model_labelled_regions
        return list(dict.fromkeys([*self.classes, *counted]))


class SourceInfo(msgspec.Struct):
    """Describes one original dataset. It stays a separate source when its folder is converted or mixed again."""

    name: str
    """The source's name. In a mix, it is the prefix of the source's keys."""
    policy: PolicyInfo
    """The original dataset's labels."""
    options: dict[str, Any] = {}
    relabels: list[dict[str, str]] = []
    """The name and `sha256` of each relabel file."""
    frames: dict[str, int] = {}
    images: int = 0
    unsupplied: list[str] = []
    """The classes that this source cannot label."""
    relabelled: dict[str, dict[str, int]] = {}
    """The number of relabelled instances, by old class and new class."""
    notes: dict[str, int] = {}
    format_notes: dict[str, int] = {}
    """Counts of what this folder's formats could not hold. Unlike `notes`, later conversions do not inherit them."""
    crowds: list[str] = []
    """The thing classes that the source labels without instances."""
    objects: dict[str, ObjectForm] | None = None
    """The original labels whose objects the source lists. This is None only while an old folder is being opened."""
    regions: list[str] = []
    """The original labels whose objects are all ignored regions, because they fit no single class of the target."""
    dropped: list[str] = []
    """The original labels whose objects were listed, until the formats of a folder could not hold them."""
    unboxed: list[str] = []
    """The thing classes whose objects the source lists partly or not at all. Their detections count neither way."""
    may_lack_shapes: bool = False
    """Whether the source is an export in a format that leaves out shapes, so that `exhaustive` does not apply."""
    derived: dict[str, int] = {}
    """The original labels whose connected regions were made objects, each with the smallest area of an object."""
    by_relabel: list[str] = []
    """The members of `unsupplied` that hide among the source's instances, if the source was given no relabels."""
    photographs: list[str] = []
    """Names for the source's photographs.

    Sources that share a name label the same ones, under the same original keys.
    """
    earlier: list[EarlierConversion] = []
    """The converted folders that the source's frames have come through, oldest first."""
    within: str = ""
    """The recipe's name for the converted folder that this source came from, if that folder had several sources."""
    completions: list[CompletionInfo] = []
    """The completions of this conversion and earlier ones. They leave `unsupplied` alone, as val and test get none."""
    terms: list[StoredTerms] = []
    """The source's own terms of use, followed by those of its teachers and of their training data."""

    def history(self, target: IdSpace, train: bool = False) -> History:
        """Returns the projection from the original labels through every conversion to `target`.

        The option `ignore` is applied only if `train` is set.
        """
        spaces = [*(stage.space() for stage in self.earlier), target]
        labels = [self.policy.taxonomy(), *(space.taxonomy for space in spaces)]
        ignores = [run.options.get("ignore", ()) if train else () for run in self._runs]
        steps: list[Projection] = []
        for step in map(Projection, labels, spaces, ignores):
            steps.append(next_step(steps, step, self.first_relabel_classes))
        return History(steps)

    @property
    def name_in_recipe(self) -> str:
        """Returns the name of the recipe's source that this one is, or is a part of."""
        return self.within or self.name

    @property
    def ignores_labels(self) -> bool:
        """Tells whether any conversion had `ignore`, so that the train frames have a history of their own."""
        return any(run.options.get("ignore") for run in self._runs)

    @property
    def completed_classes(self) -> frozenset[str]:
        """Returns the classes that a model has found in the source's train frames."""
        return frozenset(name for one in self.completions for name in one.classes)

    @property
    def completed_objects(self) -> frozenset[str]:
        """Returns the classes whose objects a model has given masks in the source's train frames."""
        return frozenset(name for one in self.completions for name in one.classes if name not in one.crowds)

    @property
    def completed_boxes(self) -> frozenset[str]:
        """Returns the classes whose objects a detector has boxed, or marked as regions to ignore, in train frames."""
        return frozenset(name for one in self.completions for name in one.boxed)

    def stated(self, option: str) -> list[Any]:
        """Returns the values that an option had in any conversion."""
        return [run.options[option] for run in self._runs if option in run.options]

    @property
    def is_given_up(self) -> bool:
        """Tells whether a recipe asked for none of the source's train frames."""
        return 0 in self.stated("count")

    def derived_classes(self, target: IdSpace) -> list[str]:
        """Returns the things of the target whose objects are derived from connected regions."""
        if not self.derived:
            return []
        history = self.history(target)
        cases = (case for case in history.cases(self.resolved_by_context) if case[0].name in self.derived)
        found = (history.route(label.id, guess=guess).category for label, guess in cases)
        return list(dict.fromkeys(category.name for category in found if category and category.thing))

    @property
    def relabel_classes(self) -> frozenset[str]:
        """Returns the classes that relabels have given the source's objects, in any conversion."""
        return frozenset(new for run in self._runs for by_new in run.relabelled.values() for new in by_new)

    @property
    def first_relabel_classes(self) -> frozenset[str]:
        """Returns the classes that relabels have given the objects of the original dataset."""
        return frozenset(new for by_new in self._runs[0].relabelled.values() for new in by_new)

    @property
    def resolved_by_context(self) -> bool:
        """Tells whether split rules looked at the neighbours of the original labels."""
        return self._runs[0].options.get("resolve") == "context"

    @property
    def _runs(self) -> list[EarlierConversion | SourceInfo]:
        return [*self.earlier, self]


class DatasetInfo(msgspec.Struct, kw_only=True):
    """Holds the content of `dataset.json`. It has no path or date, so the same input gives the same bytes anywhere."""

    format_version: int = FORMAT_VERSION
    policy: PolicyInfo
    ids: str
    ignore: int
    classes: list[ClassInfo]
    formats: list[str]
    options: dict[str, Any] = {}
    sources: list[SourceInfo]
    frames: dict[str, int] = {}
    pixels: int = 0
    ignored_pixels: int = 0
    objects: dict[str, dict[str, int]] = {}
    """The number of objects in each split, by class, if a format for detectors was written."""
    skipped: list[str] = []
    """The keys of bad frames that were left out."""
    sets: list[list[int]] | msgspec.UnsetType = msgspec.UNSET
    """The matrix of the format `sets`: row s has a 1 for each class of set s, in the order of `classes`."""

    def space(self) -> IdSpace:
        policy = self.policy.taxonomy()
        return IdSpace(policy, self.ids, self.options.get("fold"), self.options.get("stuff", ()))

    def for_scoring(self) -> DatasetInfo:
        """Returns only the part that scoring needs. The COCO files repeat it, so that a copy of one scores the same."""
        sources = [
            replace(source, frames={}, images=0, notes={}, format_notes={}, photographs=[], terms=[])
            for source in self.sources
        ]
        options = {name: value for name, value in self.options.items() if name in ("fold", "stuff")}
        return DatasetInfo(
            policy=self.policy,
            ids=self.ids,
            ignore=self.ignore,
            classes=self.classes,
            formats=[],
            options=options,
            sources=sources,
        )

    def to_json(self) -> bytes:
        return pretty_json(self)
