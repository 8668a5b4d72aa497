"""Narrows a source to the frames that its recipe asks for: by key, by a table, by position and by class."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from labelmerge.core.frame import FrameRef
from labelmerge.core.frame_index import FrameIndex
from labelmerge.errors import DataError, as_yaml_keys, listed
from labelmerge.mixing.class_filter import UNMEASURED_NOTE, UNREADABLE_NOTE, ClassFilter, Outcome, class_ids
from labelmerge.mixing.class_ids import ClassIds, joined
from labelmerge.mixing.column_filter import Columns, no_row_note
from labelmerge.mixing.name_filter import FrameNames, is_list
from labelmerge.mixing.schema import blamed_on, locate
from labelmerge.mixing.selections import NamedFrames, Selection

_THREADS = 8


def filter_frames(selection: Selection, selections: Sequence[Selection], folder: Path) -> None:
    """Keeps the frames that pass every filter. Only those by class and size read labels, so they come last.

    A list of keys or a filter by class may leave a source without frames. Any other filter that does so is an error.
    """
    spec, names = selection.spec, FrameNames(selection, selections, folder)
    selection.named = {"include": names.named(spec.include), "exclude": names.named(spec.exclude)}
    included, excluded = selection.named["include"].keys, selection.named["exclude"].keys
    kept = included - excluded if spec.include else {ref.key for ref in selection.refs} - excluded
    is_emptied_by_list = not kept and any(map(is_list, (*spec.include, *spec.exclude)))
    if spec.where or spec.where_not:
        kept &= _passing_columns(selection, names.frames, folder)
    if spec.every:
        kept &= _every_nth(selection, spec.every)
    if not kept and not is_emptied_by_list:
        given = _given(selection, "include", "exclude", "where", "where_not", "every")
        raise spec.error(f"no frame of {spec.src} is left by its {listed(f'`{key}`' for key in given)}", given[0])
    selection.refs = [ref for ref in selection.refs if ref.key in kept]
    if by_class := _given(selection, "having", "without", "min_area", "max_area"):
        selection.refs = _passing_classes(selection)
    if not selection.refs:
        keys = listed(f"`{key}`" for key in (*_given(selection, "include", "exclude"), *by_class))
        selection.notes[f"frames left out, which is all of them, by {keys}"] = len(selection.part.refs)


def _given(selection: Selection, *keys: str) -> list[str]:
    return [key for key in keys if getattr(selection.spec, key)]


def _every_nth(selection: Selection, step: int) -> set[str]:
    """Returns the keys of the stills, and of the frames whose position is a multiple of `step`.

    Counting the frames at hand instead would shift the choice whenever one came or went.
    """
    if not any(ref.clip for ref in selection.refs):
        fix = "Use `fraction`, or state `clip` in the layout of its policy."
        raise selection.spec.error(
            f"`every` needs clips, and the frames of {selection.spec.src} have none. {fix}", "every"
        )
    return {ref.key for ref in selection.refs if not ref.clip or ref.position % step == 0}


def _passing_columns(selection: Selection, frames: FrameIndex, folder: Path) -> set[str]:
    spec, whole = selection.spec, selection.part
    columns = Columns(
        {part.name: part.refs for part in whole.by_origin()} if whole.folder else {selection.name: whole.refs}
    )
    if spec.table:
        path = Path(locate(spec.table, folder, spec))
        with blamed_on(spec, spec.table):
            selection.notes |= no_row_note(path, columns.add_table(path, frames))
    with blamed_on(spec, "where" if spec.where else "where_not"), as_yaml_keys("table"):
        passing = columns.passing(spec.where, spec.where_not)
    if any(of_table := (columns.in_tables(spec.where), columns.in_tables(spec.where_not))):
        by_table = passing if of_table == (spec.where, spec.where_not) else columns.passing(*of_table)
        left_out = {ref.key for ref in whole.refs} - by_table
        selection.named["table"] = NamedFrames(left_out, left_out)
    return passing


def _passing_classes(selection: Selection) -> list[FrameRef]:
    spec = selection.spec
    having, without = _class_ids(selection, spec.having), _class_ids(selection, spec.without)
    # In a converted folder, a frame's class depends on the dataset that the frame came from.
    parts = replace(selection.part, refs=selection.refs).by_origin()
    with blamed_on(spec):
        filters = [ClassFilter(part, having, without, spec.min_area, spec.max_area) for part in parts]
    filter_of = {ref.key: one for part, one in zip(parts, filters, strict=True) for ref in part.refs}

    def outcome_of(ref: FrameRef) -> Outcome | None:
        try:
            return filter_of[ref.key](ref)
        except DataError:
            return None

    with ThreadPoolExecutor(_THREADS) as threads:  # decoding releases the interpreter's lock
        outcomes = list(threads.map(outcome_of, selection.refs))
    if unmeasured := outcomes.count(Outcome.UNMEASURED):
        selection.notes[UNMEASURED_NOTE] = unmeasured
    if unreadable := outcomes.count(None):
        selection.notes[UNREADABLE_NOTE] = unreadable
    # An unreadable frame stays, so that the run reports it, or skips it, as any bad frame.
    return [ref for ref, outcome in zip(selection.refs, outcomes, strict=True) if outcome in (Outcome.PASSES, None)]


def _class_ids(selection: Selection, names: Sequence[str]) -> ClassIds | None:
    projection, found = selection.part.pipeline.projection, []
    for name in names:
        if ids := class_ids(name, projection):
            found.append(ids)
        elif projection.target.taxonomy.find(name):
            raise selection.spec.error(
                f"this mix has no class '{name}', and {projection.source.name} no such label", name
            )
        else:
            raise selection.spec.error(projection.target.taxonomy.unknown(name), name)
    return joined(found) if found else None
