"""What a policy file may say. The descriptions are what editors show."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from labelmerge.policy.yaml_file import YamlModel

IGNORE = 255
"""The train id of pixels that teach nothing."""
UNDECIDED = "?"
"""What a drafted label `means` until someone decides."""
MAX_LABELS = 4096


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _from_hex(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"#?[0-9a-fA-F]{6}", value):
        return tuple(bytes.fromhex(value.lstrip("#")))
    if not isinstance(value, list | tuple) or len(value) != 3:
        raise ValueError("write a colour as [red, green, blue] or, in quotes, as '#804080'")
    return value


def _with_keys(patterns: list[str]) -> list[str]:
    for pattern in patterns:
        if "{key}" not in pattern:
            raise ValueError(f"the pattern '{pattern}' needs {{key}} for a frame's name")
    return patterns


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Names = Annotated[list[Name], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)]
Patterns = Annotated[Names, AfterValidator(_with_keys)]
Byte = Annotated[int, Field(ge=0, le=255)]
Color = Annotated[tuple[Byte, Byte, Byte], BeforeValidator(_from_hex, json_schema_input_type=list[Byte] | str)]
Split = Literal["train", "val", "test"]


class LabelSpec(YamlModel):
    """One label of a dataset, or one class of a target."""

    name: Name
    id: int | None = Field(None, ge=0, le=65535, description="The value in the dataset's own masks.")
    train_id: Byte | None = Field(None, description="255 ignores it. If no label has one, they count up by id.")
    color: Color | None = Field(None, description="By default that of the class it means.")
    thing: bool | None = Field(None, description="Whether it has instances. By default as the class it means.")
    supercategory: Name | None = Field(None, description="By default that of the class it means.")
    aliases: Names = Field([], description="Other names that it answers to.")
    means: Name | None = Field(
        None, description="The class it becomes. By default the class of its own name, or else the first it holds."
    )
    holds: Names = Field([], description="Further classes that get this label. A class has one label per policy.")
    may_also_hold: Names = Field([], description="Classes that belong to another label but turn up under this one.")
    catch_all: bool = Field(False, description="Too mixed to teach: ignored when train ids are written.")
    single: bool | None = Field(None, description="A thing of which a frame has one, such as the ego vehicle.")
    judgement: str | None = Field(None, description="Why it means what it does, where no official table says so.")


class UnionRule(YamlModel):
    """Each label of a dataset adds the class that it means; labels that mean the same class merge."""

    dataset: Name
    only: Names | None = Field(None, description="Take just these labels.")


class SplitRule(YamlModel):
    """Cuts a class in two, by the surface that it lies on or beside."""

    split: Name = Field(description="The class to cut. It stays the default.")
    into: Name = Field(description="The new class.")
    beside: Names = Field(description="Neighbours that speak for the new class.")
    unless_beside: Names = Field(description="Neighbours that speak for the default.")
    looking_past: Names = Field([], description="Neighbours, such as paint, beyond which the surface decides.")
    decide: Literal["locally", "per region"] = Field("per region", description="Whether a region may be both.")


class ExtensionRule(YamlModel):
    """Adds a class that the datasets of the union do not label."""

    add: Name = Field(description="The new class.")
    out_of: Name = Field(description="The class that it is cut from; policies that do not place it keep it there.")
    also_found_in: Names = Field([], description="Other classes that annotators gave to it.")


class MaskLayout(YamlModel):
    """A folder of semantic masks. Patterns take {split}, {key}, {group} and *."""

    masks: Patterns = Field(description="Such as 'labels/{split}/{key}.png'. Several patterns are alternatives.")
    images: Patterns = Field([], description="Such as 'images/{split}/{key}.jpg'.")
    encoding: Literal["index", "color"] = Field("index", description="Whether pixels hold ids or colours.")
    splits: dict[Name, Split] = Field({}, description="The dataset's own split names, where they are unusual.")


class PolicySpec(YamlModel):
    """A labelmerge policy: the labels of a dataset or a target, and what they mean."""

    format: int = Field(1, ge=1, le=1, description="The version of this file format.")
    name: Annotated[str, StringConstraints(pattern=r"^\w[\w.+ -]{0,63}$")]
    title: str = ""
    extends: Name | None = Field(None, description="A policy, by name or path, that this one adds to.")
    over: Name | None = Field(None, description="The policy whose classes `means` and `holds` name. By default wd2.")
    layout: Name | MaskLayout | None = Field(None, description="How the dataset's files lie: a reader, or patterns.")
    train_ids: Name | None = Field(None, description="A built-in policy over this one that gives its train ids.")
    otherwise: Name | None = Field(None, description="The label for every class that no other label holds.")
    union: list[UnionRule] = []
    splits: list[SplitRule] = []
    extensions: list[ExtensionRule] = []
    labels: list[LabelSpec] = Field([], max_length=MAX_LABELS)
