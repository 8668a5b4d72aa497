import runpy
from pathlib import Path

import pytest

import labelmerge


def test_a_step_lowers_the_loss(example_data, tmp_path):
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers")
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "train_mask2former.py"))
    written = labelmerge.convert("cityscapes", "wd2eval", example_data / "cityscapes", tmp_path / "out", workers=1)
    frames = example["PanopticFrames"](written.folder, "train")
    _, masks, classes = frames[0]
    assert masks.sum(0).max() == 1
    assert classes[masks.sum((1, 2)).argmax()] == 0  # road

    torch.manual_seed(0)
    model = example["tiny_model"]({c.id: c.name for c in written.info.classes}).eval()
    batch, optimizer = example["collate"]([frames[0]]), torch.optim.AdamW(model.parameters(), lr=1e-3)
    losses = []
    for _ in range(2):
        torch.manual_seed(0)  # the loss samples its points
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[1] < losses[0]
