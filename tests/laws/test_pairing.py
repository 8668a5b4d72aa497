"""Whatever happens to a source, its written folder gives each frame the photograph it was written with, or stops."""

import shutil
from contextlib import suppress

import pytest
from PIL import Image

import labelmerge
from labelmerge import DataError
from labelmerge.mixing.inputs import open_parts
from tests.laws.histories import History
from tests.laws.test_agreement import COMMANDS, KINDS, Data, run_open_dataset
from tests.pictures import save, scene

REFUSED = "no longer (what the|the photograph that its) labels were written for"


def photographs(folder):
    """Returns what another program finds in the folder. It finds nothing behind a broken link."""
    return {path.stem: path.read_bytes() for path in folder.glob("images/*/*") if path.exists()}


@pytest.mark.parametrize("equal_sizes", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_folder_is_refused_just_when_a_link_leads_to_another_photograph(seed, equal_sizes, tmp_path):
    history, written = History(tmp_path, seed, equal_sizes), {}
    for _ in range(4):
        folder = history.team.mix().folder
        written[folder] = photographs(folder)
        opened = {folder: [ref for part in open_parts(folder) for ref in part.refs]}
        history.change()
        for folder, before in written.items():
            now = photographs(folder)
            others = {key for key in now if now[key] != before[key]}
            if others:
                with pytest.raises(DataError, match=rf"{len(others)} photographs? (is|are) {REFUSED}"):
                    labelmerge.open_dataset(folder)
            else:
                assert len(labelmerge.open_dataset(folder)) == len(before), history.steps
            for ref in opened.get(folder, ()):  # The source may also change while a model is being trained.
                read = None
                with suppress(DataError):
                    read = ref.image.read_bytes()
                assert read == (None if ref.key in others else now.get(ref.key)), history.steps


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "converted" in kind])
def test_every_command_stops_at_another_photograph_until_the_folder_is_written_again(kind, tmp_path):
    data = Data(tmp_path)
    link = next(data.out.glob("images/val/f1.*"))
    save(scene(7, Image.open(link).size), link.resolve())
    for run in COMMANDS.values():
        with pytest.raises(DataError, match=REFUSED) as error:
            run(data, *data.given(kind))
        assert f"images/val/{link.name}" in str(error.value)
        assert "convert again" in str(error.value)
    labelmerge.convert(data.policy, "cityscapes", data.root, data.out, workers=1)
    shutil.rmtree(tmp_path / "zips", ignore_errors=True)
    for run in COMMANDS.values():
        run(data, *data.given(kind))


def test_a_folder_in_a_bucket_stops_too(bucket, tmp_path):
    data = Data(tmp_path)
    link = next(data.out.glob("images/val/f1.*"))
    save(scene(7, Image.open(link).size), link.resolve())
    with pytest.raises(DataError, match=REFUSED):
        run_open_dataset(data, bucket.mirror(tmp_path)(data.out))
