"""Paths as Windows relates them."""

import ntpath
from types import SimpleNamespace

import pytest

from labelmerge.files import drives


@pytest.fixture(autouse=True)
def _windows(monkeypatch):
    monkeypatch.setattr(drives, "os", SimpleNamespace(path=ntpath, sep="\\"))


def test_roots_on_two_drives_share_no_folder():
    assert drives.shared_folder([r"C:\data\labels", r"C:\data\images"]) == "C:\\data\\"
    assert drives.shared_folder([r"C:\data\labels", r"D:\data\images"]) == ""


def test_a_path_on_another_drive_stays_absolute():
    assert drives.path_from(r"C:\work\drafts", r"C:\work\ours.yaml") == "../ours.yaml"
    assert drives.path_from(r"C:\work\drafts", r"D:\work\ours.yaml") == "D:/work/ours.yaml"
