"""Makes the lock that records a recipe's frames as they have just been chosen."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from labelmerge.copies.finder import CopyFinder, short_checksum
from labelmerge.core.collector import collector_paused
from labelmerge.core.frame import FrameRef
from labelmerge.errors import DataError, option
from labelmerge.files.file import File
from labelmerge.mixing.kept_sides import stated_split
from labelmerge.mixing.lock import LOCK_VERSION, Lock, LockedFrame, LockedPhotograph, LockedRecipe, LockedSource
from labelmerge.mixing.lock_changes import lock_changes, restated_splits
from labelmerge.mixing.lock_keys import identifying_size
from labelmerge.mixing.named_photographs import NAMING_OPTIONS, locked_names, named_photographs
from labelmerge.mixing.parts import Mix
from labelmerge.mixing.remembered import remember
from labelmerge.mixing.selections import Selection
from labelmerge.policy import Taxonomy

_EXAMPLES, _EXAMPLES_OF_ERROR = 3, 20


class LockUpdate(NamedTuple):
    """Describes what a run of `mix` changes in its lock."""

    path: Path
    is_new: bool
    changes: list[str]
    """How the frames differ from those of the lock or, if there was none, from those of the earlier mix."""
    is_rewritten: bool = False
    """Whether the lock's text changes. It can without `changes`, since it also lists frames that are not in the mix."""


@collector_paused()
def next_lock(mix: Mix, locked: bool) -> tuple[bytes, LockUpdate]:
    """Returns the text of the lock with all checksums. If `locked`, a change that shows in the mix is an error."""
    lock, path = _lock_without_labels(mix), mix.lock_file.path
    for selection in mix.selections:
        _add_labels(selection, lock.frames[selection.name], mix.finder)
    changes = (
        lock_changes(mix.found, lock, mix.selections, _EXAMPLES_OF_ERROR if locked else _EXAMPLES, locked)
        if mix.found
        else []
    )
    if locked and changes:
        problem = "\n  ".join(["no longer describes the data:", *changes]) + "\n"
        fix = f"Restore what has changed, or leave out {option('locked', True)} to update the lock."
        raise DataError(problem, file=path, kind="lock", fix=fix)
    content = (mix.found if locked and mix.found else lock).to_bytes()
    return content, LockUpdate(path, not mix.lock_file.exists(), changes, not locked and not mix.lock_file.has(content))


@collector_paused()
def record_draw(mix: Mix) -> list[str]:
    """Writes the lines that `mix` would, if a side was drawn or a photograph was compared. Returns any warnings.

    The lock also keeps what the last mix was made from, so that `mix` can still tell what has changed since then.
    """
    warnings = [f"{mix.lock_file.path}: {line}" for line in restated_splits(mix.selections)]
    if not (mix.finder.thorough and any(_has_news(selection, mix) for selection in mix.selections)):
        return warnings
    lock, earlier = _lock_without_labels(mix), mix.followed
    lock.sources |= earlier.sources
    lock.recipe = replace(earlier.recipe, compared=lock.recipe.compared) if earlier.sources else lock.recipe
    for line in earlier.lines():
        if line.as_mixed.labels:
            _keep_mixed(line, lock.frames.setdefault(line.source, {}))
    return [*warnings, *mix.lock_file.save(lock.to_bytes())]


def _has_news(selection: Selection, mix: Mix) -> bool:
    """Tells whether the lock lacks something that this run has decided. Without a holdout, only copies count."""
    copies, unchanged = _copies_of(selection), mix.remembered.unchanged[selection.name]
    for key in (*copies, *selection.barred, *selection.in_doubt):
        line, now = selection.locked.get(key), (copies.get(key, ""), key in selection.barred, key in selection.in_doubt)
        if not line or key not in unchanged or (line.copy_of, line.barred, line.in_doubt) != now:
            return True
    if mix.followed.has_holdout and _has_other_marks(selection, mix):
        return True
    refs = selection.refs if mix.followed.has_holdout else ()
    was_compared = mix.remembered.was_compared
    return bool(selection.drawn) or any(
        ref.image and not (was_compared(selection, ref) and selection.locked[ref.key].times) for ref in refs
    )


def _has_other_marks(selection: Selection, mix: Mix) -> bool:
    """Tells whether other frames than in the lock differ from their groups, or are named by the filters."""
    lines, unchanged = selection.locked, mix.remembered.unchanged[selection.name]
    for key in selection.group_differs:
        if not ((line := lines.get(key)) and line.group_differs and (key in unchanged or not line.photograph)):
            return True
    return any(named_photographs(selection, x, mix.finder) != locked_names(selection, x) for x in NAMING_OPTIONS)


def _keep_mixed(earlier: LockedFrame, lines: dict[str, LockedFrame]) -> None:
    """Adds the labels' checksum to a frame's new line or, if more differs, the whole line that the last mix wrote."""
    mixed, now = replace(earlier.as_mixed, sketch=b""), lines.get(earlier.key)
    if now and mixed == replace(now, labels=mixed.labels, sketch=b"", frame=mixed.frame, source=mixed.source):
        now.labels = mixed.labels
    elif mixed.times:
        now = now or LockedFrame(earlier.frame, earlier.source, times=0, place=earlier.place)
        lines[earlier.key] = replace(now, last_mixed=mixed)


def _earlier_photographs(lock: Lock, mix: Mix) -> list[LockedPhotograph]:
    """Returns what the lock remembered. A photograph that was saved again in place gives its sketch up.

    With that sketch it would count as gone, and a fixed camera's new frames would be in doubt for good.
    """
    replaced = [
        (old, now)
        for selection in mix.selections
        for key, now in lock.frames[selection.name].items()
        if (old := selection.locked.get(key)) and old.photograph != now.photograph and old.split == now.split
    ]
    if not replaced:
        return mix.remembered.all
    from labelmerge.copies.sketches import are_alike  # it loads Numba, which most runs never need

    saved_again = {old.photograph for old, now in replaced if are_alike(old.sketch, now.sketch)}
    return [replace(x, sketch=b"") if x.photograph in saved_again else x for x in mix.remembered.all]


def _copied_photographs(lock: Lock, mix: Mix) -> Iterator[LockedPhotograph]:
    """Yields the photographs that were left out as copies, each with the side that was drawn for its original."""
    for selection in mix.selections:
        lines = lock.frames[selection.name]
        named = {ref.key for ref in selection.part.refs if selection.barred and ref.image in mix.remembered.namesakes}
        originals = {key: replace(lines[key], split=side) for key, side in selection.barred.items() if key not in named}
        originals |= {
            leak.frame.key: lock.frames[leak.other_source][leak.other.key]
            for leak in selection.leaks
            if leak.same == "photograph"
        }
        for key, other in originals.items():
            if (x := lines[key]).photograph and other.is_drawn:
                yield LockedPhotograph(x.photograph, other.source, other.split, x.size, other.stated, is_copy=True)


def _lock_without_labels(mix: Mix) -> Lock:
    target = mix.parts[0].target
    about = {"target": _policy(target.policy), "ids": target.ids, "fold": target.fold, "stuff": target.stuff}
    about |= mix.recipe.model_dump(include={"formats", "max_size", "image_format"}, exclude_defaults=True)
    lock, earlier = Lock(LockedRecipe(LOCK_VERSION, mix.recipe.seed, _plain(about))), mix.followed
    for selection in mix.selections:
        drawn_with = earlier.sources[selection.name].holdout if selection.name in earlier.sources else None
        holdout = float(selection.holdout) if selection.holdout else drawn_with
        lock.sources[selection.name] = LockedSource(selection.name, holdout, _made_from(selection, mix))
        lock.frames[selection.name] = _reserved(selection.locked, holdout) | dict(_lines(selection, mix.finder))
    for name in earlier.gone:
        if lines := _reserved(earlier.frames.get(name, {}), earlier.sources[name].holdout):
            lock.sources[name], lock.frames[name] = earlier.sources[name], lines
    for selection in mix.selections:
        _add_photographs(selection, lock, mix)
    apart = (line.as_photograph() for line in lock.lines() if line.group_differs and line.photograph)
    remember(lock, [*_earlier_photographs(lock, mix), *apart, *_copied_photographs(lock, mix)])
    lock.recipe.compared = lock.checksum_of_sides()
    return lock


def _reserved(lines: Mapping[str, LockedFrame], holdout: float | None) -> dict[str, LockedFrame]:
    """Returns the lines whose sides were drawn, in the form in which they are kept after their frames have gone."""
    drawn = {key: line for key, line in lines.items() if line.is_drawn} if holdout else {}
    blank = dict.fromkeys(("copy_of", "labels", "upload", "included", "excluded", "filtered"), "")
    return {key: replace(x, times=0, barred=False, sketch=b"", last_mixed=None, **blank) for key, x in drawn.items()}


def _lines(selection: Selection, finder: CopyFinder) -> Iterator[tuple[str, LockedFrame]]:
    """Yields a line for every frame of the chosen splits. Those that are filtered out need their keys too."""
    chosen, copies = {ref.key for ref in selection.refs}, _copies_of(selection)
    sides = selection.sides | selection.group_differs
    included, excluded, filtered = (named_photographs(selection, name, finder) for name in NAMING_OPTIONS)
    for ref in selection.part.refs:
        key, earlier = ref.key, selection.locked.get(ref.key)
        line = LockedFrame(f"{selection.name}-{key}", selection.name, sides.get(key, ""), stated_split(ref), ref.group)
        line.times = selection.times.get(key, 1) if key in chosen else 0
        line.copy_of, line.place = copies.get(key, ""), selection.places.of(ref)
        line.barred, line.group_differs = key in selection.barred, key in selection.group_differs
        line.by_frame = bool(ref.group) and key in selection.by_frame
        line.included, line.excluded, line.filtered = (
            included.get(key, ""),
            excluded.get(key, ""),
            filtered.get(key, ""),
        )
        line.in_doubt = key in selection.in_doubt or bool(earlier and earlier.in_doubt and not line.split)
        if earlier and earlier.is_drawn and not (line.split or line.in_doubt):
            line.split, line.stated = earlier.split, earlier.stated
        # A frame that has changed sides has another photograph than the earlier line describes.
        if _is_compared(line) or not earlier or earlier.split != line.split:
            line.size = identifying_size(ref, finder)
        else:
            line.size, line.photograph = earlier.size, earlier.photograph
        yield key, line


def _copies_of(selection: Selection) -> dict[str, str]:
    """Returns the key in the mix of the frame that each frame copies, where only the photographs showed that."""
    leaks = (leak for leak in selection.leaks if leak.same == "photograph")
    return {leak.frame.key: f"{leak.other_source}-{leak.other.key}" for leak in leaks}


def _compared(selection: Selection, lines: Mapping[str, LockedFrame]) -> list[FrameRef]:
    return [ref for ref in selection.part.refs if _is_compared(lines[ref.key])]


def _is_compared(line: LockedFrame) -> bool:
    """Tells whether a frame is in the mix, or is left out for what its photograph shows."""
    return bool(line.times) or line.is_copy or line.in_doubt or line.group_differs


def _add_photographs(selection: Selection, lock: Lock, mix: Mix) -> None:
    """Adds the photographs' checksums and, wherever only the lock says which side one is on, what its copies share."""
    lines, sketched = lock.frames[selection.name], {}
    refs = _compared(selection, lines)
    draws, any_draws = lock.sources[selection.name].holdout, any(source.holdout for source in lock.sources.values())
    images = {ref.image for ref in refs if ref.image}
    checksums = mix.finder.checksums((ref.image for ref in refs if ref.image), images if draws else ())
    for ref in refs:
        line = lines[ref.key]
        line.photograph = checksums.get(ref.image, "") if ref.image else line.photograph
        if ref.image and line.times and line.is_drawn and (draws or (any_draws and not line.stated)):
            sketched[ref.key] = ref.image
            line.upload = mark.name if (mark := selection.upload(ref)) else ""
    # A known photograph keeps its sketch, since another version of Pillow may give other pixels.
    known = {x.photograph: x.sketch for x in mix.remembered.all if x.sketch}
    lacking = [image for key, image in sketched.items() if lines[key].photograph not in known]
    sketches = mix.finder.sketches(lacking) if lacking else {}
    for key, image in sketched.items():
        lines[key].sketch = known.get(lines[key].photograph) or sketches.get(image, b"")


def _add_labels(selection: Selection, lines: Mapping[str, LockedFrame], finder: CopyFinder) -> None:
    refs = _compared(selection, lines)
    label_files = [_label_files(selection, ref) for ref in refs]
    checksums = finder.checksums(file for files in label_files for file in files)
    encode = msgspec.msgpack.Encoder().encode
    for ref, files in zip(refs, label_files, strict=True):
        records = [record for record in ref.records.values() if record.holds_labels]
        lines[ref.key].labels = short_checksum(encode([records, [checksums.get(file) for file in files]]))


def _label_files(selection: Selection, ref: FrameRef) -> list[File]:
    """Returns all files that a frame's labels may be read from, whichever formats are written."""
    return [file for file in selection.part.pipeline.source.inputs(ref, True) if file != ref.image]


def _made_from(selection: Selection, mix: Mix) -> dict[str, Any]:
    info = selection.part.info
    parts = (part for spec, part in zip(mix.specs, mix.parts, strict=True) if spec is selection.spec)
    return _plain(
        {
            "policy": _policy(selection.part.pipeline.source.taxonomy),
            **{name: value for name, value in info.options.items() if name != "splits"},
            "relabels": [f"{file['name']} {file['sha256'][:16]}" for file in info.relabels],
            "completions": [f"{x.teacher} {x.sha256[:16]}" for part in parts for x in part.info.completions],
        }
    )


def _policy(taxonomy: Taxonomy) -> str:
    return f"{taxonomy.name} {taxonomy.fingerprint[:16]}"


def _plain(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the values that are set, in the form that they have when they are read back from JSON."""
    return {name: msgspec.json.decode(msgspec.json.encode(value)) for name, value in facts.items() if value}
