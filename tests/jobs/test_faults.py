"""Real processes, stopped in every way: a rerun ends as a clean run does.

The conversion links its images. The mix scales them, repeats its frames, and writes every format for masks.
"""

import contextlib
import os
import random
import resource
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import psutil
import pytest

import labelmerge
from labelmerge.core.journal import Journal
from labelmerge.workers import cluster as clusters

FRAMES = 300
KILL_POINTS = int(os.environ.get("LABELMERGE_KILL_POINTS", "8"))

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sends Linux signals")


def contents(folder):
    def content(path):
        if os.path.islink(path):
            return os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path))).removeprefix(str(folder))
        with open(path, "rb") as file:
            return file.read()

    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    return {path.removeprefix(f"{folder}/"): content(path) for path in paths}


@pytest.fixture(scope="module")
def root(example_data, tmp_path_factory):
    root = tmp_path_factory.mktemp("many")
    drawn = sorted(example_data.glob("cityscapes/gtFine/train/*/*_instanceIds.png"))
    photos = sorted(example_data.glob("cityscapes/leftImg8bit/train/*/*"))
    for kind, ending, files in ("gtFine", "gtFine_instanceIds", drawn), ("leftImg8bit", "leftImg8bit", photos):
        (town := root / kind / "train/town").mkdir(parents=True)
        for number in range(FRAMES):
            (town / f"town_{number:06}_000019_{ending}.png").symlink_to(files[number % len(files)])
    formats = "semantic, panoptic, instances, sets, cityscapes, color" + (", parquet" if find_spec("pyarrow") else "")
    source = f"{{src: cityscapes, root: ., count: {FRAMES // 3}, repeat: 3}}"
    (root / "recipe.yaml").write_text(f"{{dst: wd2eval, max_size: 128, formats: [{formats}], sources: [{source}]}}")
    return root


def arguments(job, root, out):
    own = ["--src", "cityscapes", "--dst", "wd2eval", "--root", root] if job == "convert" else [root / "recipe.yaml"]
    return [job, *map(str, own), "--out", str(out), "--workers", "2"]


def start(*words, **options):
    command = [sys.executable, "-m", "labelmerge", *words]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True, **options)


@pytest.fixture(scope="module")
def clean(root, tmp_path_factory):
    folders = {job: tmp_path_factory.mktemp(job) for job in ("convert", "mix")}
    labelmerge.convert("cityscapes", "wd2eval", root, folders["convert"])
    labelmerge.mix(root / "recipe.yaml", folders["mix"])
    return {job: contents(folder) for job, folder in folders.items()}


def wait_for_masks(out, count, process):
    folder, deadline = out / "semantic/train", time.monotonic() + 120
    while process.poll() is None and not (folder.is_dir() and len(os.listdir(folder)) >= count):
        assert time.monotonic() < deadline
        time.sleep(0.004)


def assert_resumes(cli, job, root, out, clean):
    left = {path: data for path, data in contents(out).items() if not path.startswith(".labelmerge")}
    assert left.items() <= clean[job].items(), "a half-written file has its final name"
    written = {path: path.stat().st_mtime_ns for path in out.glob("semantic/*/*")}
    with contextlib.closing(Journal(f"{out}/.labelmerge/journal")) as journal:
        recorded = {path for path in written if path.stem in journal}
    cli(*arguments(job, root, out))
    assert contents(out) == clean[job]
    redone = {path for path, stamp in written.items() if path.stat().st_mtime_ns != stamp}
    assert not redone & recorded
    assert len(redone) < max(len(written), FRAMES // 2), "the rerun started afresh"


@pytest.mark.parametrize("point", range(KILL_POINTS))
def test_stopped_anywhere(cli, root, clean, tmp_path, point):
    job, how = ("convert", "mix")[point // 3 % 2], ("kill", "ctrl-c", "dead worker")[point % 3]
    process = start(*arguments(job, root, tmp_path))
    moment = random.Random(point).randint(1, FRAMES * 4 // 3)
    wait_for_masks(tmp_path, min(moment, FRAMES), process)
    time.sleep(max(0, moment - FRAMES) / 1000)  # into the steps that follow the last frame
    workers = []
    with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
        workers = process.children()
        if how == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        else:
            (workers[0] if how == "dead worker" and workers else process).kill()
    _, errors = process.communicate(timeout=60)  # the pipe closes only when every worker has gone too
    assert b"Traceback" not in errors
    assert process.returncode != 0 or (tmp_path / "dataset.json").exists()
    assert_resumes(cli, job, root, tmp_path, clean)


@pytest.mark.parametrize(("job", "largest_file"), [("convert", 1_000), ("convert", 75_000), ("mix", 300_000)])
def test_a_full_disk(cli, root, clean, tmp_path, job, largest_file):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    process = start(*arguments(job, root, tmp_path), preexec_fn=limit)
    _, errors = process.communicate(timeout=120)
    assert (process.returncode, b"cannot be written" in errors, b"Traceback" in errors) == (1, True, False)
    assert not (tmp_path / "dataset.json").exists()
    assert_resumes(cli, job, root, tmp_path, clean)


def test_any_executor(root, clean, tmp_path):
    with ThreadPoolExecutor(3) as threads:
        labelmerge.mix(root / "recipe.yaml", tmp_path, executor=threads)
    assert contents(tmp_path) == clean["mix"]


def test_a_dask_cluster_that_loses_a_worker_and_then_its_scheduler(cli, root, clean, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, out = f"tcp://127.0.0.1:{port}", tmp_path / "out"

    def dask(*words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        return psutil.Popen([*command, "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL, cwd=tmp_path)

    cluster = [dask("scheduler", "--port", str(port))]
    try:
        with distributed.Client(address, timeout=120, set_as_default=False) as client:
            monkeypatch.setattr(clusters, "WORKER_WAIT_SECONDS", 0.1)
            assert "has no workers" in cli(*arguments("convert", root, out), "--scheduler", address, expect=1).err
            cluster += [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
            client.wait_for_workers(2, timeout=120)
        process = start(*arguments("convert", root, out), "--scheduler", address)
        wait_for_masks(out, FRAMES // 4, process)
        cluster.insert(1, process)  # so that it is stopped if an assertion fails
        process.suspend()  # or it might finish first
        assert not process.children(), "the work is not on the cluster"
        cluster[-1].kill()
        assert not (out / "dataset.json").exists()
        process.resume()
        assert process.wait(180) == 0, process.stderr.read()

        process = start(*arguments("mix", root, tmp_path / "mix"), "--scheduler", address)
        wait_for_masks(tmp_path / "mix", FRAMES // 4, process)
        cluster[0].kill()
        _, errors = process.communicate(timeout=120)
        assert (process.returncode, b"scheduler has gone" in errors, b"Traceback" in errors) == (1, True, False)
        assert_resumes(cli, "mix", root, tmp_path / "mix", clean)
    finally:
        for member in cluster:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
            member.wait()
    assert contents(out) == clean["convert"]
