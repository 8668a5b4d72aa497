"""Writes the text of a draft policy. Undecided values are marked, so that `policy check` fails on them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from labelmerge.core.class_list import ListedClass
from labelmerge.core.frame import FrameRef
from labelmerge.core.split_words import split_words
from labelmerge.jobs.draft.matching import Match, NameMatcher
from labelmerge.policy.coverage import is_named_as_part
from labelmerge.policy.names import name_key
from labelmerge.policy.schema import IGNORE, UNDECIDED
from labelmerge.policy.taxonomy import VOID, Taxonomy


class Findings(NamedTuple):
    """Holds what was learnt about a dataset from its files."""

    classes: Sequence[ListedClass]
    layout: str | Mapping[str, Any] | None = None
    summary: str = ""
    hints: Sequence[str] = ()
    """Lines of the draft, commented out, that follow the layout."""
    remarks: Mapping[str, str] = {}
    """A comment for the draft on each class, by class name."""
    doubts: Mapping[str, str] = {}
    """The reason to doubt a class's meaning, by class name. Such a meaning is left to decide."""
    painted_frames: int = 0
    """For a tool's export, about how many frames have more than boxes, lines and points."""
    frames: Sequence[FrameRef] = ()
    """The frames of a tool's export."""
    boxed: Collection[str] = ()
    """The names of the classes that have boxes and no areas."""
    unread_masks: Sequence[FrameRef] = ()
    """The frames of the masks that lie beside a tool's export."""
    leaving_out: Callable[[Collection[str | None]], list[str]] | None = None
    """A function that returns `leave_out` globs for the unchosen series to which the given files belong."""
    has_open_masks: bool = False
    """Whether the user has to choose between the layout's `masks` and others of the same frames."""
    has_unused_list: bool = False
    """Whether the labels are named for their values, since the class list may count otherwise than the masks."""
    other_photographs: Sequence[str] = ()
    """The paths of the photographs that the layout does not match, except figures and previews."""
    stand_ins: Mapping[str, Any] = {}
    """The values that the trial read uses for undecided options, where those are not the defaults."""
    faults: Sequence[str] = ()
    """The faults that the trial read found. The draft cannot be used until the user has deleted them from it."""

    @property
    def reader(self) -> str | None:
        """Returns the name of the layout's reader, or None for a layout of patterns."""
        return self.layout.get("reader") if isinstance(self.layout, Mapping) else self.layout

    @property
    def open_splits(self) -> list[str]:
        """Returns the folders, subsets and lists whose split the user has to state."""
        layout = self.layout if isinstance(self.layout, Mapping) else {}
        return [name for name, x in layout.get("options", layout).get("splits", {}).items() if x == UNDECIDED]

    @property
    def open_options(self) -> list[str]:
        """Returns the options of the layout that the user has to state."""
        options = self.layout.get("options", self.layout) if isinstance(self.layout, Mapping) else {}
        return [name for name, value in options.items() if value == UNDECIDED]

    def asking_for(self, option: str, stand_in: object, hint: str) -> Findings:
        """Returns these findings with an option of the layout left to decide."""
        layout: dict[str, Any] = {"reader": self.layout} if isinstance(self.layout, str) else dict(self.layout or {})
        if "reader" in layout:
            layout["options"] = layout.get("options", {}) | {option: UNDECIDED}
        else:
            layout[option] = UNDECIDED
        return self._replace(layout=layout, stand_ins={**self.stand_ins, option: stand_in}).saying(hint)

    def saying(self, hint: str) -> Findings:
        """Returns these findings with a line that is both printed and put in the draft."""
        return self._replace(hints=[hint, *self.hints], summary=f"{self.summary}\n{hint}")


class Draft(NamedTuple):
    text: str
    undecided: list[str]


NO_LAYOUT = (
    "To read the dataset's files, say where they lie, or give its folder to `policy new`.",
    "layout:",
    '  masks: "masks/{split}/{key}.png"',
    '  images: "images/{split}/{key}.jpg"',
    "  encoding: index  # or color",
)


def draft_policy(name: str, findings: Findings, over: Taxonomy, over_reference: str, stand_ins: bool = False) -> Draft:
    """Writes a draft's text. With `stand_ins`, undecided values are filled in, so the data can be read with it."""
    matcher = _matcher(over)
    matches = [_doubted(matcher.match(x.name), findings.doubts.get(x.name)) for x in findings.classes]
    voids = sum(match.means == over.void.name for match in matches)
    rows = []
    for listed, (means, remark) in zip(findings.classes, matches, strict=True):
        fields: dict[str, Any] = {"id": listed.id, "name": listed.name, "color": listed.color, "thing": listed.thing}
        if not means or over.find(listed.name) is not over.meant_by(means):
            fields["means"] = means or (over.void.name if stand_ins else UNDECIDED)
        if listed.name in findings.boxed and listed.thing is None and _may_be_stuff(means, over):
            fields["thing"] = True  # or its boxes would be dropped where the draft is the target
        if means and (meant := over.meant_by(means)) and is_named_as_part(listed.name, meant, over):
            fields["covers"] = "part"
        if means == over.void.name and voids > 1:
            fields["train_id"] = IGNORE
        comment = "; ".join(filter(None, [findings.remarks.get(listed.name), remark]))
        row = yaml_line({key: value for key, value in fields.items() if value is not None})
        rows.append(f"  - {row}  # {_one_line(comment)}" if comment else f"  - {row}")

    layout = _with_stand_ins(findings.layout, findings.stand_ins) if stand_ins else findings.layout
    lines = [
        f"# A draft. Replace each `means: '{UNDECIDED}'` with a label of {over.name}, or with {VOID}, and say under",
        "# `holds` what else your annotators put under a label. Then run: labelmerge policy check <this file>",
        "format: 1",
        f"name: {yaml_line(_policy_name(name))}",
        f"over: {yaml_line(over_reference)}",
        f"otherwise: {VOID}",
    ]
    if findings.faults:
        lines += ["faults:  # Delete these lines once you have mended the policy or the data."]
        lines += [f"  - {yaml_line(fault)}" for fault in findings.faults]
    if isinstance(layout, str):
        lines.append(f"layout: {layout}")
    elif layout:
        layout = {**layout, "masks": UNDECIDED} if findings.has_open_masks and not stand_ins else layout
        lines += ["layout:", *(f"  {key}: {yaml_line(value)}" for key, value in layout.items())]
    lines += [f"# {_one_line(hint)}" for hint in (findings.hints if layout else NO_LAYOUT)]
    undecided = [listed.name for listed, match in zip(findings.classes, matches, strict=True) if not match.means]
    return Draft("\n".join([*lines, "labels:", *rows, ""]), undecided)


_matcher = lru_cache(maxsize=1)(NameMatcher)


def _may_be_stuff(means: str | None, over: Taxonomy) -> bool:
    meant = over.meant_by(means) if means else None
    return not meant or not (meant.thing or meant is over.void)


def _doubted(match: Match, doubt: str | None) -> Match:
    return Match(None, "; ".join(filter(None, [doubt, match.means and f"by name {match.means}"]))) if doubt else match


def stand_in_split(name: str) -> str:
    """Returns a stand-in for an undecided split. Not all may be train, since splits may number their frames alike."""
    return split_words(name).likely or ("train" if name.lower().startswith("tr") else "test")


def _with_stand_ins(layout: Any, stand_ins: Mapping[str, Any]) -> Any:
    """Fills in each undecided split, and gives each other undecided option its stand-in or its default."""
    if not isinstance(layout, Mapping):
        return layout
    stated = {key: _with_stand_ins(value, stand_ins) for key, value in layout.items() if value != UNDECIDED}
    stated |= {key: value for key, value in stand_ins.items() if layout.get(key) == UNDECIDED}
    if splits := layout.get("splits"):
        stated["splits"] = {name: stand_in_split(name) if x == UNDECIDED else x for name, x in splits.items()}
    return stated


def distinct_names(classes: Sequence[ListedClass]) -> list[ListedClass]:
    """Adds the id to a name that an earlier class has, since a policy's names must differ."""
    first: dict[str, int] = {}
    return [
        one if first.setdefault(name_key(one.name), place) == place else one._replace(name=f"{one.name} {one.id}")
        for place, one in enumerate(classes)
    ]


def _policy_name(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-")[:64] or "draft"


def _one_line(comment: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in comment)


def yaml_line(value: Any) -> str:
    """Returns a value as YAML on one line. Text is quoted unless it is a plain word."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{yaml_line(key)}: {yaml_line(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(yaml_line, value)) + "]"
    if value == UNDECIDED:
        return f"'{UNDECIDED}'"
    if not isinstance(value, str):
        return json.dumps(value)
    if re.fullmatch(r"[A-Za-z][\w ./-]*", value) and value.lower() not in ("null", "true", "false", "yes", "no"):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in quoted)
