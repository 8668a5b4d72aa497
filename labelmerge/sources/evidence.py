"""Looks for signs that a dataset's masks do not hold what its policy says, although every value is a label's."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from labelmerge.core.class_list import CLASS_LIST_NAMES, MAX_TEXT_BYTES, ListedClass, read_class_list
from labelmerge.core.sampling import evenly_spaced
from labelmerge.encodings.base import Encoding
from labelmerge.encodings.colours import Colours
from labelmerge.encodings.ids import check_scheme, stored_space
from labelmerge.encodings.mistakes import (
    STATE_THE_IDS,
    brightness_error,
    could_be_train_ids,
    is_brightness,
    looks_like_train_ids,
    other_train_ids,
    train_ids_error,
    untrained_share,
)
from labelmerge.encodings.packed import Ids
from labelmerge.errors import DataError, listed, option
from labelmerge.files.file import File
from labelmerge.files.tree import Tree
from labelmerge.policy import IGNORE, IdSpace, Label, Taxonomy
from labelmerge.sources.base import Listing

SAMPLE = 12
"""The most masks that are opened. The first one nearly always settles it."""
_NUMBERED = re.compile(r"(\d{1,9})[\s,;:=]+([^\d,;:=]+)")


def weigh_evidence(listing: Listing, tree: Tree) -> None:
    """Adds a fault for each sign, and tells the source whether to look for train ids in each frame."""
    source = listing.source
    if not source.roles:
        return
    for name, role in source.roles.items():
        first = next((ref.labels[name] for ref in listing.refs if name in ref.labels), None)
        if first and role.encoding == Ids():
            with listing.collecting():
                _check_origin(first, source.taxonomy)
    if not listing.faults:
        _check_values(listing)
    # A list describes the file of classes, which comes after any of instances.
    ref = listing.refs[0]
    if encodings := [role.encoding for name, role in source.roles.items() if role.encoding and name in ref.labels]:
        for file, classes in _class_lists(ref.file, tree):
            if problem := _contradiction(classes, source.taxonomy, encodings[-1]):
                fix = "Draft a policy from this list with `labelmerge policy new`, or remove the list if it is wrong."
                listing.faults.append(file.error(problem, "layout", fix))


def _check_origin(file: File, taxonomy: Taxonomy) -> None:
    """Raises if the file's folder or name says that it holds other ids than the policy's."""
    if space := stored_space(file):
        if any(getattr(taxonomy.by_id.get(value), "name", None) != c.name for value, c in space.categories.items()):
            problem = f"labelmerge wrote it in the {space.ids} ids of {space.name}, unlike those of {taxonomy.name}"
            raise file.error(problem, "train ids", f"Point {option('root')} at the folder that has its dataset.json.")
    elif other_train_ids(taxonomy):
        try:
            check_scheme(file, IdSpace(taxonomy, "native"))
        except DataError as error:
            raise file.error(error.problem, error.kind, STATE_THE_IDS) from None


def _check_values(listing: Listing) -> None:
    source, refs, taxonomy = listing.source, listing.refs, listing.source.taxonomy
    if not other_train_ids(taxonomy) and not any(label.color for label in taxonomy.spec.labels):
        return
    # Where label ids leave most of a frame void, as coarse ones do, a single frame may well look like train ids.
    listing.source = source.replaced(doubts_ids=bool(other_train_ids(taxonomy)) and not taxonomy.spec.coarse)
    areas, first = Counter[int](), None
    for ref in evenly_spaced(refs, SAMPLE):
        if not (role := source.unconfirmed_role(ref)):
            continue
        try:
            own = source.read_role(ref, role).areas()
        except DataError:  # reading the frame will report it
            continue
        areas, first = areas + own, first or ref.labels[role]
        if len(areas) > 2 and not could_be_train_ids(areas, taxonomy) and not is_brightness(areas, taxonomy):
            if not could_be_train_ids(own, taxonomy) and untrained_share(own, taxonomy) > 0.5:
                listing.source = source
            return
    if first and looks_like_train_ids(areas, taxonomy):
        listing.faults.append(first.error(train_ids_error(taxonomy)))
    elif first and len(areas) > 7 and is_brightness(areas, taxonomy):
        listing.faults.append(first.error(brightness_error()))


def _class_lists(mask: File, tree: Tree) -> Iterator[tuple[File, list[ListedClass]]]:
    for found in tree.above(mask, f"{{name:{'|'.join(CLASS_LIST_NAMES)}}}"):
        with suppress(DataError):  # some other file of that name
            yield found.file, _numbered_classes(found.file) or read_class_list(found.file)


def _numbered_classes(file: File) -> list[ListedClass]:
    """Reads lines such as `0: road`. They may be merely counted, so a policy is not drafted from them."""
    lines = file.read_lines(MAX_TEXT_BYTES) if file.suffix == ".txt" else []
    matches = [_NUMBERED.fullmatch(line.strip()) for line in lines if line.strip()]
    return [ListedClass(int(match[1]), match[2]) for match in filter(None, matches)] if all(matches) else []


def _contradiction(classes: Sequence[ListedClass], taxonomy: Taxonomy, encoding: Encoding) -> str | None:
    pairs = [(one, label) for one in classes if (label := taxonomy.find(one.name)) and label is not taxonomy.void]
    if isinstance(encoding, Colours):
        stated = {label.name for label in taxonomy.spec.labels if label.color}
        for one, label in pairs:
            if one.color and label.name in stated and tuple(one.color) != label.color:
                return f"gives '{one.name}' the colour {list(one.color)}, but {taxonomy.name} has {list(label.color)}"
    if not isinstance(encoding, Ids) or isinstance(encoding.ids, tuple):
        return None
    if len(classes) > 2 * len(taxonomy.labels) and not classes[0].in_masks:
        return None  # the colours of a finer set of labels, as CamVid has beside its 11-class masks
    unknown = [one for one in classes if not taxonomy.find(one.name)]
    # Users may rename classes in a policy of their own, but its train ids tie it to a published dataset's.
    if (taxonomy.built_in or other_train_ids(taxonomy)) and 2 * len(pairs) < len(classes) - 1:
        return f"lists classes that {taxonomy.name} does not have: {listed([one.name for one in unknown], 4)}"
    # A list may name just the trained classes, in their order, or leave out the background.
    trained = sum(label.train_id != IGNORE for label in taxonomy)
    if all(one.id == label.train_id for one, label in pairs) and (len(pairs) == trained or encoding.ids == "train"):
        return None
    if taxonomy.by_id.get(0, taxonomy.void) is taxonomy.void and all(one.id + 1 == x.id for one, x in pairs):
        return None
    for one, label in pairs:
        if one.id != (number := label.train_id if encoding.ids == "train" else label.id):
            return f"gives '{one.name}' the id {one.id}, but {taxonomy.name} has {number}"
    if encoding.ids != "train":
        for one in unknown:
            if (own := taxonomy.by_id.get(one.id)) and _is_another_class(one.name, own, taxonomy):
                return f"gives the id {one.id} to '{one.name}', but {taxonomy.name} gives it to '{own.name}'"
    return None


def _is_another_class(name: str, label: Label, taxonomy: Taxonomy) -> bool:
    """Whether two names are different classes of the parent, and so not one class that the policy renamed."""
    if not taxonomy.parent or label is taxonomy.void or not taxonomy.parent.find(label.name):
        return False
    other = taxonomy.parent.find(name)
    return other is not None and other.name not in {label.means, *label.holds, *label.may_also_hold}
