"""Defines what a policy file may say. Editors show the descriptions of the fields."""

from __future__ import annotations

import re
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from labelmerge.policy.fields import Byte, Color, Name, Names
from labelmerge.policy.layout import MaskLayout
from labelmerge.policy.submission import Submission
from labelmerge.policy.terms import Terms
from labelmerge.policy.yaml_file import YamlModel

IGNORE = 255
"""The train id of pixels that teach nothing."""
UNDECIDED = "?"
"""The value of `means` in a drafted label until someone decides what the label means."""
MAX_LABELS = 4096


class LabelSpec(YamlModel):
    """One label of a dataset, or one class of a target."""

    name: Name
    id: int | None = Field(None, ge=0, le=65535, description="The value in the dataset's own masks.")
    train_id: Byte | None = Field(
        None, description="The id for training; 255 ignores the label. If no label has one, they count up by id."
    )
    color: Color | None = Field(None, description="The colour. By default, that of the class it means.")
    thing: bool | None = Field(None, description="Whether the label has instances. By default, as the class it means.")
    supercategory: Name | None = Field(None, description="By default, the supercategory of the class it means.")
    aliases: Names = Field([], description="Other names for the label.")
    means: Name | None = Field(
        None,
        description="The class that the label becomes. By default, the one with its name, or else the first it holds.",
    )
    covers: Literal["all", "part"] | None = Field(
        None,
        description="Whether a dataset's labels for the class that this one means cover all of it, or only a part as "
        "dog does of groundanimal. By default, all, unless the name looks like that of a part. In a target, a part "
        "takes only the source labels of its own name.",
    )
    holds: Names = Field([], description="Further classes that get this label. A class has one label per policy.")
    may_also_hold: Names = Field([], description="Classes that belong to another label but turn up under this one.")
    fed_by: dict[Name, Names] = Field(
        {},
        alias="from",
        description="For each dataset, given by name or path, the labels that become this one directly.",
    )
    default_for: Names = Field(
        [], description="Classes that several labels split, and that get this label where the part is unknown."
    )
    kind_of: Name | None = Field(
        None, description="In a unified policy: the broader class that stands in where a target lacks this one."
    )
    rest_of: Name | None = Field(
        None,
        description="In a unified policy: a class whose kinds follow this one if a target has no label for them.",
    )
    finer: Name | None = Field(
        None, description="The label's exact class in street, for a policy whose parent has only a broader one."
    )
    wide: bool = Field(
        False, description="Whether the label covers several classes, so that it gets a set and no hard label."
    )
    mostly: Names = Field(
        [],
        description="The classes that most of its pixels are. If a target ignores one, the label teaches nothing.",
    )
    yields: bool = Field(
        False,
        description="In a unified policy: a label matches this class by name only if it has no `means` or `holds`.",
    )
    catch_all: bool = Field(
        False, description="Whether the label is too mixed to teach, and so is ignored when train ids are written."
    )
    single: bool | None = Field(
        None, description="Whether a frame has at most one such object, as with the ego vehicle."
    )
    may_be_ego: bool = Field(
        False, description="Whether the label's region at the bottom centre of a frame may be the ego vehicle."
    )
    judgement: str | None = Field(
        None, description="The reason for the label's meaning, if no official table gives it."
    )


class UnionRule(YamlModel):
    """Adds the class that each label of a dataset means. Labels that mean the same class are merged."""

    dataset: Name
    only: Names | None = Field(None, description="Take just these labels.")


class SplitRule(YamlModel):
    """Cuts a class in two, according to the surface that its pixels lie on or beside."""

    split: Name = Field(description="The class to cut. It stays the default.")
    into: Name = Field(description="The new class.")
    beside: Names = Field(description="Neighbouring classes that suggest the new class.")
    unless_beside: Names = Field(description="Neighbouring classes that suggest the default.")
    looking_past: Names = Field(
        [], description="Neighbouring classes, such as paint, to look past for the surface behind them."
    )
    decide: Literal["locally", "per region"] = Field(
        "per region", description="Whether a region may be divided between the two classes, or gets one as a whole."
    )


class ExtensionRule(YamlModel):
    """Adds a class that the datasets of the union do not label."""

    add: Name = Field(description="The new class.")
    out_of: Name = Field(description="The class that it is cut from, which it follows in policies that do not name it.")
    also_found_in: Names = Field([], description="Other classes that annotators gave to it.")


class GroupSpec(YamlModel):
    """A name for several classes, such as vehicle. It has no id, and a label that means it takes them all."""

    name: Name
    of: Names = Field(description="The classes of the group. Their kinds belong to the group too.")
    without: Names = Field([], description="Kinds of those classes that do not belong to the group.")
    mostly: Names = Field(
        min_length=1,
        description="The classes that most of the group's pixels are. The first gives the group its colour.",
    )


class PolicySpec(YamlModel):
    """A labelmerge policy: the labels of a dataset or a target, and what they mean."""

    format: int = Field(1, ge=1, le=1, description="The version of this file format.")
    # With the length in the pattern, pydantic would take 15 ms to compile it.
    name: Annotated[str, StringConstraints(pattern=r"^\w[\w.+ -]*$", max_length=64)]
    title: str = ""
    extends: Name | None = Field(None, description="A policy, by name or path, that this one adds to.")
    over: Name | None = Field(None, description="The policy whose classes `means` and `holds` name. By default wd2.")
    layout: Name | MaskLayout | None = Field(None, description="How the dataset's files lie: a reader, or patterns.")
    photographs: Name | None = Field(
        None,
        description="A name for its photographs. In datasets with the same name, equal keys are the same photograph.",
    )
    shows: Name | None = Field(
        None,
        description="For a dataset whose keys differ from those of its `photographs`: a pattern that extracts from a "
        "key the {key} of the photograph with the same scene, or the {group} in which the frame was filmed.",
    )
    recordings: Name | None = Field(
        None,
        description="A name for the drives that it is cut from, if other datasets have their frames under other keys.",
    )
    from_video: Literal["in order", "shuffled"] | None = Field(
        None, description="For frames that are cut from videos and have no group: how their keys are numbered."
    )
    namesakes: Literal["copies", "different"] = Field(
        "copies",
        description="Whether frames of one name may be copies: Roboflow's files with one name before `.rf.`, and "
        "labels with the same outlines.",
    )
    coarse: bool = Field(
        False, description="Whether a mix prefers another source's labels of the same photograph to these."
    )
    submission: Submission | None = Field(
        None, description="The files that the dataset's evaluator expects. `extends` does not inherit this."
    )
    terms: Terms | None = Field(
        None,
        description="The data's terms of use. `extends` inherits them, unless `layout` or `photographs` is stated.",
    )
    exhaustive: bool | Names = Field(
        False,
        union_mode="left_to_right",
        description="For a tool's export: true if every object is painted, or the labels for which that holds.",
    )
    train_ids: Name | None = Field(None, description="A built-in policy over this one that gives its train ids.")
    otherwise: Name | None = Field(None, description="The label for every class that no other label holds.")
    union: list[UnionRule] = []
    splits: list[SplitRule] = []
    extensions: list[ExtensionRule] = []
    groups: list[GroupSpec] = Field(
        [], description="In a unified policy: names for several classes. A class follows the first that a target has."
    )
    everyday_names: dict[Name, Name] = Field(
        {}, description="In a unified policy: further names of classes and groups, for labels that state no meaning."
    )
    labels: list[LabelSpec] = Field([], max_length=MAX_LABELS)
    faults: list[str] = Field(
        [], description="The problems that `policy new` found. Commands refuse a policy that lists any."
    )

    @model_validator(mode="after")
    def _shows_something(self) -> Self:
        if self.shows and not re.search(r"\{(key|group)[:}]", self.shows):
            raise ValueError("`shows` needs a {key} or a {group}, as in '{key}_rain_*'")
        return self

    @model_validator(mode="after")
    def _has_no_faults(self) -> Self:
        if self.faults:
            fix = "Mend the policy or the data, and then delete `faults` from this file"
            raise ValueError(f"this draft does not fit its data: {self.faults[0].rstrip('.')}. {fix}")
        return self
