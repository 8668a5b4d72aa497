"""Puts remedies into a recipe as a person would."""

import re

import yaml


def without_files(remedies):
    """Returns the remedies that need nothing but their lines."""
    return [way for way in remedies if not {"relabels", "completions", "exhaustive"} & yaml.safe_load(way).keys()]


def with_remedy(path, remedy):
    """Writes a copy of the recipe, with each line of a remedy where its comment says."""
    recipe = yaml.safe_load(path.read_text())
    sources = {source.get("name", source["src"].removesuffix(".yaml")): source for source in recipe["sources"]}
    for line in remedy.splitlines():
        under = line.partition("# under ")[2].partition(";")[0]
        (sources[under] if under else recipe).update(yaml.safe_load(line))
    return _beside(path, yaml.safe_dump(recipe))


def with_block(path, block):
    """Writes a copy of the recipe's text without the keys that a block has, and with the block's text at its end."""
    text = path.read_text()
    for key in re.findall(r"^(\w+):", block, re.MULTILINE):
        text = re.sub(rf"^{key}:.*\n(?:[ -].*\n)*", "", text, flags=re.MULTILINE)
    return _beside(path, f"{text}{block}\n")


def printed_block(output):
    """Returns the paragraph that follows the request to paste it."""
    return output.partition("paste this into the recipe")[2].split("\n\n")[1]


def _beside(path, text):
    changed = path.with_name("pasted.yaml")
    changed.write_text(text)
    changed.with_suffix(".lock").unlink(missing_ok=True)
    return changed
