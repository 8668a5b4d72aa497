"""A lock of format version 1 is followed, whatever a fresh draw would give."""

import pytest

import labelmerge

LOCK = """\
{"about":"labelmerge lock","format_version":1,"seed":0,"made_from":{"target":"wd2eval affbdef6d2f5a0cb","ids":"train"}}
{"about":"source","name":"own","holdout":0.5,"made_from":{"policy":"cityscapes 0123456789abcdef","resolve":"context"}}
"""
LINE = (
    '{{"frame":"own-{key}","source":"own","split":"{split}","stated":"train","group":"{city}",'
    '"place":"leftImg8bit/train/{city}/{key}_leftImg8bit.png","size":1,"photograph":"00","labels":"00"}}\n'
)


@pytest.mark.parametrize("held_out", ["ahornau", "birkenried"])
def test_its_sides_are_kept(held_out, example_data, tmp_path):
    recipe = tmp_path / "recipe.yaml"
    source = f"{{src: cityscapes, name: own, root: {example_data / 'cityscapes'}, splits: train, holdout: 0.5}}"
    recipe.write_text(f"dst: wd2eval\nsources: [{source}]")
    lines = [
        LINE.format(key=f"{city}_000000_0000{number}", city=city, split="val" if city == held_out else "train")
        for city in ("ahornau", "birkenried")
        for number in (19, 49)
    ]
    recipe.with_suffix(".lock").write_text(LOCK + "".join(lines))
    mixed = labelmerge.mix(recipe, tmp_path / "out", workers=1)
    keys = [sample.key for sample in labelmerge.open_dataset(mixed.folder, split="val")]
    assert keys == [f"own-{held_out}_000000_000019", f"own-{held_out}_000000_000049"]
