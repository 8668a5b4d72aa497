"""Defines the `layout` of a policy: where a dataset's files lie, and how their pixels encode labels."""

from __future__ import annotations

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from labelmerge.policy.fields import Name, Names, Split
from labelmerge.policy.formula import parse_formula
from labelmerge.policy.yaml_file import YamlModel

MAIN_ROLE = "mask"
"""The name of the role that a layout's own `masks` key defines."""


def _parsed(text: str) -> str:
    parse_formula(text)
    return text


FormulaText = Annotated[Name, AfterValidator(_parsed)]


class PackedSpec(YamlModel):
    """Formulas that extract a pixel's class and instance from its `value`, or from its channels R, G, B and A."""

    model_config = ConfigDict(populate_by_name=True)

    label: FormulaText | None = Field(
        None,
        alias="class",
        description="The class number, such as 'R'. By default `value`, or none if only `instance` is given.",
    )
    instance: FormulaText | None = Field(
        None, description="The instance number, such as '256 * G + B'. 0 means no instance."
    )
    track: FormulaText | None = Field(
        None, description="An object's number throughout its clip. Include the class if each class counts separately."
    )
    crowd: FormulaText | None = Field(
        None, description="A formula that is not 0 where a thing is a crowd, such as 'G & 2'."
    )
    ignore: FormulaText | None = Field(
        None, description="A formula that is not 0 where a pixel is void, whatever its class."
    )
    ids: Literal["native", "train"] | dict[int, Name] | None = Field(
        None, description="What the class numbers are: the labels' ids, their train ids, or a table of label names."
    )
    void: int | None = Field(None, description="A further class number that means void, such as 19.")
    only_instances: bool = Field(False, description="Whether the file labels only its instances, and no other pixel.")
    threshold: int | None = Field(
        None, ge=0, le=254, description="For two classes with soft edges: brighter pixels have the id 1, others 0."
    )

    @model_validator(mode="after")
    def _check_formulas(self) -> Self:
        if self.threshold is not None and self.model_dump(exclude_defaults=True).keys() != {"threshold"}:
            raise ValueError("a `threshold` cannot be combined with other keys")
        formulas = filter(None, (self.label, self.instance, self.track, self.crowd, self.ignore))
        variables = {name for text in formulas for name in parse_formula(text).variables}
        if "value" in variables and len(variables) > 1:
            raise ValueError("use either `value`, for one channel, or R, G, B and A")
        if self.track and not self.instance:
            raise ValueError("a `track` needs an `instance`")
        if not self.label and not self.instance and variables - {"value"}:
            raise ValueError("say which channel has the `class`")
        return self


_Indexed = Literal["coco-panoptic", "scalabel-semantic", "scalabel-panoptic", "scalabel-instances"]
PixelSpec = Literal["index", "color"] | PackedSpec
EncodingSpec = PixelSpec | Literal["soft-color"] | _Indexed | Annotated[list[PixelSpec], Field(min_length=1)]
_ENCODING = "Whether pixels hold ids or colours, or how they pack them. Given a list, each file uses one that fits."


class RoleSpec(YamlModel):
    """One kind of label file that a dataset has for its frames, such as its instance masks."""

    masks: Names = Field(description="The pattern of the files, such as 'instances/{split}/{key}.png'.")
    encoding: EncodingSpec = Field("index", description=_ENCODING)
    over: Names = Field(
        [], description="The role that is read together with this one. Of several, the first that a frame has is used."
    )
    index: Names = Field([], description="The JSON files that describe these masks.")
    size: tuple[int, int] | None = Field(
        None, description="The width and height to use if Scalabel's JSON states none."
    )
    names: dict[Name, Name] = Field({}, description="Further names in Scalabel's JSON, and the label that each is.")
    crowds: dict[Name, Name] = Field(
        {}, description="Like `names`, but for names whose objects are crowds of that label."
    )
    only_here: Names = Field([], description="Labels that no other kind of file has, unless it lists them too.")
    yields: bool = Field(
        False, description="Whether the role under `over` decides the class where the two files differ."
    )
    fallback: bool = Field(False, description="Whether to look for these files only if the other roles give no frame.")


class KnownFault(YamlModel):
    """Frames whose published photographs are faulty. They are left out, with a note."""

    keys: Names = Field(description="The frames, as keys, globs or 'first..last'.")
    fault: Name = Field(description="What is wrong with the frames.")
    if_sizes_differ: bool = Field(
        False, description="Whether to leave out only the frames whose mask and photograph differ in size."
    )


class MaskLayout(YamlModel):
    """Where a dataset's files lie, given as patterns or as a named reader with options.

    Patterns may contain {key}, {split}, {group}, other {fields}, * and **.
    """

    masks: Names = Field(
        [], description="The pattern of the masks, such as 'labels/{split}/{key}.png'. Several are alternatives."
    )
    images: Names = Field([], description="The pattern of the photographs, such as 'images/{split}/{key}.jpg'.")
    pair_by: Literal["name", "number"] = Field(
        "name", description="How masks are paired with photographs. With `number`, 1.png belongs to 0001.jpg."
    )
    numbering: Literal["same"] | None = Field(
        None,
        description="States that each mask belongs to the photograph of its number, whatever the files suggest.",
    )
    drawn_on: Literal["stored", "upright"] | None = Field(
        None,
        description="Whether masks were drawn on photographs as stored, or turned upright by their orientation tag.",
    )
    encoding: EncodingSpec = Field("index", description=_ENCODING)
    splits: dict[Name, Split | None] = Field({}, description="The dataset's own split names. null leaves one out.")
    roles: dict[Name, RoleSpec] = Field(
        {}, description="Further kinds of label file. A frame is read from the first kind that it has."
    )
    class_masks: dict[Name, Names] = Field(
        {}, description="In place of `masks`: for each label, the files in which it is bright. Higher ids lie on top."
    )
    prefer: Name | None = Field(None, description="The role whose classes count where two files disagree.")
    key: Name | None = Field(None, description="A template for a frame's name. By default '{group}_{key}'.")
    group: Name | None = Field(None, description="A template for a frame's city, drive or clip. By default '{group}'.")
    clip: Name | None = Field(None, description="The video that a frame is cut from, such as '{group}_{camera}'.")
    position: FormulaText | None = Field(
        None, description="A frame's place in its clip, from `value`: the last number in {frame}, or else in {key}."
    )
    group_in_key: Name | None = Field(None, description="A pattern that finds {group} in the keys that it fits.")
    split_lists: Names = Field([], description="Files that list each split's frames, such as 'lists/{split}.txt'.")
    split_keys: dict[Split, Names] = Field({}, description="Splits by key, as globs or 'first..last'.")
    leave_out: Names = Field(
        [], description="Files that match `masks` but are not labels, as globs such as 'masks/old/*'."
    )
    placeholder_splits: list[Split] = Field([], description="Splits whose masks hold no real labels.")
    absent: Names = Field([], description="Labels of the table that no pixel of the dataset has.")
    known_faults: list[KnownFault] = []
    reader: Name | None = Field(None, description="In place of patterns: a named reader, or package.module:Class.")
    options: dict[Name, Name | list[Name] | dict[Name, Name | list[Name] | None]] = Field(
        {}, description="The reader's options."
    )

    @property
    def all_roles(self) -> dict[str, RoleSpec]:
        """Returns all roles by name. The ones under `roles` come before the main one, since they tend to say more."""
        if self.class_masks:
            return {name: RoleSpec.model_construct(masks=masks) for name, masks in self.class_masks.items()}
        main = {MAIN_ROLE: RoleSpec.model_construct(masks=self.masks, encoding=self.encoding)} if self.masks else {}
        return self.roles | main

    @model_validator(mode="after")
    def _check_decided(self) -> Self:
        if self.masks == ["?"]:
            raise ValueError("`masks` is undecided, as the frames have several sets of masks. See the draft's comments")
        return self

    @model_validator(mode="after")
    def _check_patterns(self) -> Self:
        if self.reader:
            if others := self.model_fields_set - {"reader", "options", "prefer"}:
                raise ValueError(f"a `reader` finds its own files, so it takes no `{min(others)}`")
            return self
        for template in filter(None, (self.key, self.group, self.clip)):
            if re.search(r"[{}]", re.sub(r"\{[^{}]*\}", "", template)):
                raise ValueError(f"'{template}' has a stray brace. Write each field as {{name}}")
        self._check_roles()
        self._check_class_masks()
        self._check_clip()
        for pattern in () if self.key else self.images:
            _need_fields(pattern, "{key}", [])
        for pattern in self.split_lists:
            _need_fields(pattern, "{split}", [])
        if self.group_in_key:
            _need_fields(self.group_in_key, "{group}", [])
        return self

    @property
    def threshold(self) -> int | None:
        return self.encoding.threshold if isinstance(self.encoding, PackedSpec) else None

    def _check_class_masks(self) -> None:
        if self.class_masks and (self.masks or self.roles or self.threshold is None):
            raise ValueError("`class_masks` needs an `encoding` such as {threshold: 127}, and no `masks` or `roles`")

    def _check_clip(self) -> None:
        encodings = [role.encoding for role in self.all_roles.values()]
        specs = [one for some in encodings for one in (some if isinstance(some, list) else [some])]
        if not self.clip and (self.position or any(isinstance(one, PackedSpec) and one.track for one in specs)):
            raise ValueError("`position` and `track` need a `clip`, such as '{group}'")
        if self.position and set(parse_formula(self.position).variables) - {"value"}:
            raise ValueError("write `position` in terms of `value`, the number in a frame's name")

    def _check_roles(self) -> None:
        roles = self.all_roles
        if not roles:
            raise ValueError("a layout needs `masks`, `roles` or a `reader`")
        for name in (*filter(None, [self.prefer]), *(name for role in roles.values() for name in role.over)):
            if name not in roles:
                raise ValueError(f"'{name}' is not a role. Choose from: {', '.join(roles)}")
        for name, role in roles.items():
            _check_role(name, role)
            for pattern in role.masks:
                _need_fields(pattern, (self.key or "{key}") + (self.group or "") + (self.clip or ""), role.index)


def _check_role(name: str, role: RoleSpec) -> None:
    for one in role.encoding if isinstance(role.encoding, list) else [role.encoding]:
        if one in get_args(_Indexed) and not role.index:
            raise ValueError(f"the encoding {one} needs a role with an `index`: the pattern of its JSON files")
        if isinstance(role.encoding, list) and isinstance(one, PackedSpec) and one.threshold is not None:
            raise ValueError("a `threshold` fits every file, so it cannot be one of several encodings")
        partial = isinstance(one, PackedSpec) and (one.only_instances or (one.instance and not one.label))
        if (partial or one == "scalabel-instances") and not role.over:
            raise ValueError(f"'{name}' does not give every pixel a `class`, so it must be a role `over` one that does")


def _need_fields(pattern: str, template: str, indexes: list[str]) -> None:
    fields = {*re.findall(r"\{(\w+)[:}]", " ".join([pattern, *indexes])), *(["folders"] if "**/" in pattern else [])}
    for field in re.findall(r"\{([^{}]*)\}", template):
        if field not in fields:
            purpose = "its split" if field == "split" else "a frame's name"
            raise ValueError(f"the pattern '{pattern}' needs {{{field}}} for {purpose}")
