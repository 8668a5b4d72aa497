"""Built-in routes and the real files' frames stay as they are, unless a change means to move them.

The files beside this one hold checksums only. After such a change, LABELMERGE_UPDATE_SNAPSHOTS=1 writes them again.
"""

import hashlib
import json
import os
from pathlib import Path

import pytest
from filelock import FileLock

import labelmerge
from labelmerge.policy import IdSpace, Projection, built_in_names, load_policy
from tests.real_datasets import BUILT_IN, EXPORTS, drafted_policy


def checksum(value):
    return hashlib.sha256(value if isinstance(value, bytes) else json.dumps(value).encode()).hexdigest()[:8]


def assert_as_recorded(file_name, name, found, tmp_path):
    path = Path(__file__).with_name(file_name)
    if os.environ.get("LABELMERGE_UPDATE_SNAPSHOTS"):
        with FileLock(tmp_path.parents[1] / "snapshots.lock"):
            rows = sorted((json.loads(path.read_text()) | {name: found}).items())
            path.write_text("{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(row)}" for key, row in rows) + "\n}\n")
    assert found == json.loads(path.read_text())[name]


def routes(source, target):
    for ids in "train", "native":
        projection = Projection(source, IdSpace(target, ids), masks=False)
        cases = [(label, None) for label in projection.source]
        cases += [(label, rule.into) for label, rule in projection.open_splits()]
        for label, guess in cases:
            route = projection.route(label.id, guess=guess)
            yield label.name, guess, route.value, sorted(route.candidates), sorted(route.possible)


@pytest.mark.parametrize("source", built_in_names())
def test_every_built_in_route(source, tmp_path):
    found = {target: checksum(list(routes(load_policy(source), target))) for target in built_in_names()}
    assert_as_recorded("routes.json", source, found, tmp_path)


@pytest.mark.parametrize("folder", [*BUILT_IN, *EXPORTS])
def test_the_frames_of_the_real_files(folder, real_data, tmp_path):
    source = BUILT_IN.get(folder) or drafted_policy(real_data / folder, tmp_path)
    options = {"formats": "semantic", "skip_bad": folder == "boxes/yolo-darknet", "workers": 1}  # it lacks photographs
    out = labelmerge.convert(source, "street", real_data / folder, tmp_path / "out", **options)
    origins = json.loads((out.folder / "splits/origins.json").read_text())
    samples = list(labelmerge.open_dataset(out.folder))
    found = {
        "frames": out.info.frames,
        "photographs": out.info.sources[0].images,
        "keys": checksum([(sample.split, sample.key) for sample in samples]),
        "groups": checksum([origins[sample.key][2] for sample in samples]),
        "pixels": checksum([checksum(sample.semantic.tobytes()) for sample in samples[:12]]),
    }
    assert_as_recorded("real_frames.json", folder, found, tmp_path)
