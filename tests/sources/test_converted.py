import numpy as np
import pytest
from PIL import Image

import labelmerge
from labelmerge.datasets.parts import open_part
from labelmerge.errors import DataError
from labelmerge.jobs.write.convert import convert
from labelmerge.mixing.inputs import open_parts


@pytest.fixture
def written(example_data, tmp_path):
    def write(src="cityscapes", dst="wd2eval", **options):
        return convert(src, dst, example_data / src, tmp_path / "out", workers=1, **options).folder

    return write


@pytest.mark.parametrize(("src", "dst", "ids"), [("idd", "idd", "train"), ("mvd", "wd2eval", "native")])
@pytest.mark.parametrize("instances", [True, False])
def test_a_folder_opens_in_its_own_classes_and_ids(written, src, dst, ids, instances):
    folder = written(src, dst, ids=ids)
    [part] = open_parts(folder, split="val")
    assert len(part.refs) == 2
    for ref in part.refs:
        frame, saved = part.pipeline.frame(ref, instances), Image.open(folder / f"semantic/val/{ref.key}.png")
        np.testing.assert_array_equal(frame.runs.to_array(frame.semantic_table), saved)
        assert ref.image.name.startswith(ref.key)


def test_a_mix_has_a_part_for_each_source_with_what_it_cannot_supply(cli, example_data, tmp_path):
    sources = ", ".join(f"{{src: {src}, root: '{example_data / src}'}}" for src in ("cityscapes", "idd"))
    (tmp_path / "mix.yaml").write_text(f"{{dst: wd2eval, seed: 1, sources: [{sources}]}}")
    cli("mix", tmp_path / "mix.yaml", "--out", tmp_path / "out", "--workers", 1)
    parts = open_parts(tmp_path / "out")
    assert [{ref.key.partition("-")[0] for ref in part.refs} for part in parts] == [{"cityscapes"}, {"idd"}]
    assert ["billboard" in part.info.unsupplied for part in parts] == [True, False]
    assert "streetlight" in open_part("wd2eval", tmp_path / "out").info.unsupplied


def test_semantic_masks_serve_semantic_jobs_only(written):
    part = open_part("wd2eval", written(formats="semantic"))
    assert part.pipeline.frame(part.refs[0], False).size == (512, 256)
    with pytest.raises(DataError, match="without the format panoptic"):
        part.pipeline.frame(part.refs[0])


def test_a_wrong_source_and_an_unfinished_folder_are_told(written):
    folder = written()
    with pytest.raises(DataError, match="wrote this folder in wd2eval, not cityscapes"):
        open_part("cityscapes", folder)
    (folder / "splits/val.txt").write_text("")
    with pytest.raises(DataError, match="lists 0 frames, not the 2"):
        open_parts(folder)
    (folder / "dataset.json").unlink()
    for opening in open_parts, lambda root: open_part("wd2eval", root):
        with pytest.raises(DataError, match="unfinished"):
            opening(folder)


def test_the_stored_policy_outlives_an_edit_of_its_file(example_data, tmp_path):
    policy = tmp_path / "mine.yaml"
    policy.write_text("name: mine\notherwise: unlabeled\nlabels: [{id: 0, name: road}]")
    folder = labelmerge.convert("cityscapes", policy, example_data / "cityscapes", tmp_path / "out").folder
    policy.write_text(policy.read_text().replace("road", "sky"))
    assert set(labelmerge.open_dataset(policy, folder, "cityscapes", ids="native")[0].semantic.flat) == {0, 7}


@pytest.mark.parametrize("instances", [True, False])
def test_an_edited_folder_converts_alike_whichever_formats_are_asked_for(written, instances):
    folder = written()
    mask = min(folder.glob("semantic/train/*.png"))
    original = np.array(Image.open(mask))
    Image.fromarray(np.full_like(original, 2)).save(mask)

    def read(prefer):
        part = open_part("wd2eval", folder, "wd2eval", prefer=prefer)
        frame = part.pipeline.frame(part.refs[0], instances)
        return frame.runs.to_array(frame.semantic_table)

    with pytest.raises(DataError, match="differs from"):
        read(None)
    assert (read("semantic") == 2).all()
    np.testing.assert_array_equal(read("panoptic"), original)


def test_a_linked_mask_is_read_as_its_folder_says(written, tmp_path):
    (tmp_path / "link.png").symlink_to(mask := min(written().glob("semantic/train/*.png")))
    mapped = labelmerge.Remapper("cityscapes", "wd2eval").read(tmp_path / "link.png")
    np.testing.assert_array_equal(mapped, Image.open(mask))
