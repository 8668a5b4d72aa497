import re

import pytest

pytest.importorskip("torch")


def test_the_dataloader_example_learns(capsys):
    from examples import dataloader

    dataloader.main()
    first, _, last = map(float, re.findall(r"5 batches, mean loss (\S+)", capsys.readouterr().out))
    assert last < first


def test_label_sets_learn_the_markings_that_plain_labels_lose():
    from examples import label_sets

    scores = label_sets.compare(steps=150)
    assert scores["label sets"]["roadmarking"] > 0.5
    assert scores["plain labels"]["roadmarking"] < 0.2
    assert min(iou["road"] for iou in scores.values()) > 0.7
