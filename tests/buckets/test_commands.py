"""Commands and loaders on a bucket, beside the same on disk. `tests/laws` has every reader and kind of input."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest

import labelmerge
from labelmerge.files.cache_folder import cache_folder
from labelmerge.transforms.relabel_files import read_relabel_files
from tests.buckets.server import KEY, SECRET
from tests.helpers import brightness, contents


@pytest.fixture
def roots(bucket, example_data):
    """The example's Cityscapes, on disk and in the bucket."""
    return example_data / "cityscapes", bucket.upload(example_data / "cityscapes", "cityscapes")


def convert(root, out, *options):
    return "convert", "--src", "cityscapes", "--dst", "wd2eval", "--root", root, "--out", out, *options


def results(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


@pytest.mark.parametrize("forks", [True, False])
def test_forked_and_spawned_workers_write_what_a_local_run_does(forks, roots, bucket, cli, tmp_path, monkeypatch):
    cli(*convert(roots[0], tmp_path / "local"))
    if not forks:
        monkeypatch.setattr("labelmerge.workers.processes.can_fork", lambda: False)
    cli(*convert(roots[1], tmp_path / "remote", "--workers", 2))
    assert results(tmp_path / "remote") == results(tmp_path / "local")
    assert sum("list-type" in line and "delimiter" not in line for line, *_ in bucket.proxy.requests()) == 1
    cli(*convert(roots[1], tmp_path / "remote", "--workers", 2))
    assert not [line for line, *_ in bucket.proxy.requests() if ".png" in line]


def test_labels_alone_fetch_no_photograph(roots, bucket, cli, tmp_path):
    assert "Wrote 6 frames" in cli(*convert(roots[1], tmp_path / "out", "--images", "none")).out
    assert all(sample.semantic.any() for sample in labelmerge.open_dataset("cityscapes", roots[1]))
    assert not [line for line, *_ in bucket.proxy.requests() if "leftImg8bit.png" in line]


def test_a_mix_follows_its_lock_into_a_bucket_and_opens_from_there(roots, bucket, cli, tmp_path, monkeypatch):
    (recipe := tmp_path / "mix.yaml").write_text("{dst: street, holdout: 0.3, sources: [{src: cityscapes, root: $CS}]}")
    for name, root, options in ("local", roots[0], []), ("remote", roots[1], ["--locked"]):
        monkeypatch.setenv("CS", str(root))
        cli("mix", recipe, "--out", tmp_path / name, "--format", "semantic,sets", *options)
    assert results(tmp_path / "remote") == results(tmp_path / "local")
    assert not [x for x in contents(tmp_path).values() if KEY.encode() in x or SECRET.encode() in x]
    uploaded = bucket.upload(tmp_path / "local", "mix")
    cli("diff", tmp_path / "local", uploaded, "--json", tmp_path / "diff.json")
    found = json.loads((tmp_path / "diff.json").read_text())
    assert [found[kind] for kind in ("added", "removed", "moved", "changed")] == [[]] * 4
    for ours, theirs in zip(*map(labelmerge.open_dataset, (tmp_path / "local", uploaded)), strict=True):
        assert (ours.key, ours.split, ours.sets.tobytes()) == (theirs.key, theirs.split, theirs.sets.tobytes())


def test_a_holdout_downloads_its_photographs_only_for_the_first_start(roots, bucket, tmp_path, monkeypatch):
    def start():
        bucket.proxy.requests()
        frames = [(sample.key, sample.split) for sample in labelmerge.open_dataset(recipe)]
        return frames, [line for line, *_ in bucket.proxy.requests() if "leftImg8bit.png" in line]

    (recipe := tmp_path / "mix.yaml").write_text(
        "{dst: street, sources: [{src: cityscapes, root: $CS, splits: train, holdout: 0.3}]}"
    )
    monkeypatch.setenv("CS", str(roots[1]))
    frames, downloads = start()
    assert downloads
    shutil.rmtree(cache_folder() / "bucket-blocks", ignore_errors=True)
    assert start() == (frames, [])


def test_predictions_and_completions(roots, bucket, cli, example_data, tmp_path):
    cli(*convert(roots[0], out := tmp_path / "disk/out"))
    cli("mix", recipe := example_data.parent / "recipes/example.yaml", "--out", tmp_path / "plain", "--images", "none")
    shutil.copytree(example_data / "truth", truth := tmp_path / "disk/truth")
    shutil.copytree(out / "panoptic", loose := tmp_path / "disk/loose")
    teacher = "--pred-labels", "wd2", "--pred-ids", "native", "--workers", 1
    cli("complete", recipe, "--pred", truth, *teacher, "--out", completions := tmp_path / "disk/completions")
    address = bucket.mirror(tmp_path / "disk")
    cli("complete", recipe, "--pred", address(truth), *teacher, "--out", tmp_path / "again")
    assert contents(tmp_path / "again/frames") == contents(completions / "frames") != {}
    commands = {
        "mix": ("mix", recipe, "--completions", completions, "--images", "none", "--out"),
        "export": ("export", "--pred", out, "--dst", "cityscapes", "--out"),
    }
    for name, command in commands.items():
        cli(*command, tmp_path / f"{name}-local", "--workers", 1)
        cli(*map(address, command), tmp_path / f"{name}-remote", "--workers", 1)
        assert results(tmp_path / f"{name}-remote") == results(tmp_path / f"{name}-local") != {}
    assert results(tmp_path / "mix-remote") != results(tmp_path / "plain")
    for sides in (
        ("--gt", out / "panoptic/val.json", "--pred", loose / "val.json"),
        ("--gt", out, "--pred", loose / "val"),
        ("--gt", out, "--pred", loose / "val.json", "--pred-masks", out / "panoptic/val"),
        ("--gt", out / "semantic/val", "--pred", out / "semantic/val", "--task", "semantic"),
    ):
        remote = cli("evaluate", *map(address, sides), "--html", tmp_path / "scores.html", "--workers", 1).out
        local = cli("evaluate", *sides, "--html", tmp_path / "scores.html", "--workers", 1).out
        assert remote.replace(address(out.parent)[:-2], str(out.parent)) == local
    assert "s3:/data" not in cli("check", address(loose / "val.json"), "--root", address(loose / "val")).out


def test_a_recipes_table_and_list(roots, bucket, tmp_path):
    a, b, c = (sample.key for sample in list(labelmerge.open_dataset("cityscapes", roots[0]))[:3])
    source = {
        "src": "cityscapes",
        "root": roots[1],
        "table": bucket.put("weather.csv", f"frame,weather\n{a},rain\n{b},rain\n{c},sun".encode()),
        "where": {"weather": "rain"},
        "exclude": bucket.put("bad.txt", a.encode()),
    }
    (recipe := tmp_path / "mix.yaml").write_text(json.dumps({"dst": "street", "sources": [source]}))
    assert [sample.key for sample in labelmerge.open_dataset(recipe)] == [f"cityscapes-{b}"]


def test_relabels(bucket, example_data):
    folder = example_data.parents[1] / "remaps/examples"
    address = bucket.upload(folder, "relabels")
    for name in "", f"/{min(folder.glob('*.json')).name}":
        local, remote = (read_relabel_files(f"{top}{name}") for top in (folder, address))
        assert [(one.sha256, one.delta) for one in remote] == [(one.sha256, one.delta) for one in local]


def test_vedai_and_its_detections(bucket, cli, example_data):
    address, root = bucket.mirror(example_data / "vedai"), example_data / "vedai"
    for pred in "devkit", "all-classes.txt":
        command = "evaluate", "--task", "vedai", "--gt", root, "--pred", root / "detections" / pred
        assert cli(*map(address, command)).out == cli(*command).out


def test_a_policy_is_drafted_from_a_bucket(roots, cli, tmp_path):
    for name, root in zip("ab", roots, strict=True):
        cli("policy", "new", root, "--out", tmp_path / name / "own.yaml", "--workers", 1)
    assert (tmp_path / "a/own.yaml").read_text() == (tmp_path / "b/own.yaml").read_text()


def test_a_second_epoch_reads_no_network_in_forked_loaders_or_a_new_process(roots, bucket):
    torch = pytest.importorskip("torch")
    local, remote = (labelmerge.open_dataset("cityscapes", root, transform=brightness) for root in roots)
    loader = torch.utils.data.DataLoader(remote, None, num_workers=2, multiprocessing_context="fork", timeout=60)
    assert list(loader) == list(local)
    assert bucket.proxy.requests()
    assert list(loader) == list(local)
    code = "import pickle, sys; print(list(pickle.load(sys.stdin.buffer)))"  # as a spawned loader gets it
    done = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(remote), capture_output=True, check=True)
    assert json.loads(done.stdout) == list(local)
    assert bucket.proxy.requests() == []


def test_a_dask_cluster_needs_no_shared_input_or_cache(roots, bucket, cli, tmp_path):
    distributed = pytest.importorskip("distributed")
    cli(*convert(roots[0], tmp_path / "local"))
    local = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0, "dashboard_address": None}
    own = {"env": {"LABELMERGE_CACHE": str(tmp_path / "cache")}, "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local, **own) as cluster:
        cli(*convert(roots[1], tmp_path / "remote", "--scheduler", cluster.scheduler_address))
    assert results(tmp_path / "remote") == results(tmp_path / "local")
    assert contents(tmp_path / "cache")


def test_a_failed_request_stops_the_run_and_skips_no_frame(roots, bucket, cli, tmp_path):
    bucket.proxy.set(faults=[403] * 99, matching="leftImg8bit.png")
    error = cli(*convert(roots[1], tmp_path / "out", "--skip-bad"), expect=1).err
    assert error.startswith(f"Error: {roots[1]}/leftImg8bit/")
    assert "access was denied (403)" in error
    bucket.proxy.set()
    assert "Wrote 6 frames" in cli(*convert(roots[1], tmp_path / "out")).out


@pytest.mark.parametrize(
    ("variables", "root", "problem"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "another-made-up-secret"}, "s3://data/x", "s3://data/x: access was denied"),
        ({"AWS_ACCESS_KEY_ID": "another-made-up-key"}, "s3://data/x", "s3://data/x: access was denied"),
        ({}, "s3://absent/x", "s3://absent: no such bucket"),
        ({"AWS_PROFILE": "absent"}, "s3://data/x", "s3://data: the credentials cannot be had (ProfileNotFound)"),
    ],
)
def test_errors_are_short_and_show_no_credentials(variables, root, problem, bucket, cli, tmp_path, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    [line] = cli(*convert(root, tmp_path / "out"), expect=1).err.splitlines()
    assert line.startswith(f"Error: {problem}")
    assert "made-up" not in line


def test_keys_come_from_a_profile(roots, tmp_path, monkeypatch):
    (keys := tmp_path / "keys").write_text(f"[team]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(keys))
    monkeypatch.setenv("AWS_PROFILE", "team")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert len(labelmerge.open_dataset("cityscapes", roots[1])) == 6


def test_without_credentials_no_client_is_made(bucket, monkeypatch):
    from labelmerge.files.bucket import stores

    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    # botocore is plain Python, and obstore is never called, so nothing can be sent.
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("it opened a socket"))
    monkeypatch.setattr("socket.getaddrinfo", lambda *_: pytest.fail("it looked a host up"))
    monkeypatch.setattr(stores, "S3Store", lambda *_, **__: pytest.fail("it made a client"))
    with pytest.raises(labelmerge.BucketError, match=r"s3://data: no credentials were found\. Set \$AWS_ACCESS_KEY_ID"):
        stores.open_store("s3://data")


def test_the_extra_is_named(bucket, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("labelmerge.files.bucket.fetcher._current", [])
    monkeypatch.setitem(sys.modules, "obstore", None)
    assert "needs the 'cloud' extra" in cli(*convert(bucket.address, tmp_path / "out"), expect=2).err
