"""Trains a tiny Mask2Former from transformers for a few steps on a converted folder. It downloads nothing.

    labelmerge convert --src cityscapes --dst wd2eval --root examples/data/cityscapes --out out/cityscapes
    python examples/train_mask2former.py out/cityscapes

For real work, start from `Mask2FormerForUniversalSegmentation.from_pretrained(..., id2label=id2label,
ignore_mismatched_sizes=True)`, and add augmentation.
"""

import argparse
import json
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import Mask2FormerConfig, Mask2FormerForUniversalSegmentation, SwinConfig

SIZE = (256, 128)
MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class PanopticFrames(torch.utils.data.Dataset):
    """An image, a binary mask for each segment, and each segment's class. One size for all, so nothing is padded."""

    def __init__(self, folder, split):
        coco = json.loads((folder / "panoptic" / f"{split}.json").read_bytes())
        images = {image["id"]: folder / "images" / split / image["file_name"] for image in coco["images"]}
        self.frames = [
            (images[frame["image_id"]], folder / "panoptic" / split / frame["file_name"], frame["segments_info"])
            for frame in coco["annotations"]
            if images[frame["image_id"]].exists()
        ]

    def __len__(self):
        return len(self.frames)

    def __getitem__(self, index):
        image, mask, segments = self.frames[index]
        pixels = torch.from_numpy(np.array(Image.open(image).convert("RGB").resize(SIZE))) / 255
        ids = torch.from_numpy(np.array(Image.open(mask).resize(SIZE, Image.Resampling.NEAREST)) @ [1, 256, 65536])
        # The model has no notion of a crowd, and scaling may have swallowed a small object.
        kept = [segment for segment in segments if not segment["iscrowd"] and (ids == segment["id"]).any()]
        masks = ids == torch.tensor([segment["id"] for segment in kept]).view(-1, 1, 1)
        classes = torch.tensor([segment["category_id"] for segment in kept], dtype=torch.long)
        return ((pixels - MEAN) / DEVIATION).permute(2, 0, 1), masks.float(), classes


def collate(frames):
    images, masks, classes = zip(*frames, strict=True)
    return {"pixel_values": torch.stack(images), "mask_labels": list(masks), "class_labels": list(classes)}


def tiny_model(id2label):
    stages = ["stage1", "stage2", "stage3", "stage4"]
    backbone = SwinConfig(embed_dim=16, depths=[1] * 4, num_heads=[1, 1, 2, 2], window_size=4, out_features=stages)
    config = Mask2FormerConfig(
        backbone_config=backbone,
        id2label=id2label,
        label2id={name: index for index, name in id2label.items()},
        **dict.fromkeys(("feature_size", "mask_feature_size", "hidden_dim"), 32),
        **dict.fromkeys(("encoder_feedforward_dim", "dim_feedforward"), 64),
        encoder_layers=1,
        decoder_layers=2,
        num_attention_heads=2,
        train_num_points=512,
    )
    return Mask2FormerForUniversalSegmentation(config)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="written by convert or mix, in train ids, with the format panoptic")
    parser.add_argument("--steps", type=int, default=10)
    arguments = parser.parse_args()
    for needed in "dataset.json", "trainers/id2label.json", "panoptic/train.json", "images/train":
        if not (arguments.folder / needed).exists():
            parser.error(f"{arguments.folder} has no {needed}")

    torch.manual_seed(0)
    names = json.loads((arguments.folder / "trainers" / "id2label.json").read_bytes())
    model = tiny_model({int(index): name for index, name in names.items()}).train()
    frames = PanopticFrames(arguments.folder, "train")
    loader = torch.utils.data.DataLoader(frames, batch_size=2, shuffle=True, collate_fn=collate)
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    for step, batch in enumerate(islice(chain.from_iterable(repeat(loader)), arguments.steps), 1):
        loss = model(**batch).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.2f}")


if __name__ == "__main__":
    main()
