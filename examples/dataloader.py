"""Streams a recipe through a PyTorch DataLoader with two workers. Nothing is written.

python examples/dataloader.py [RECIPE.yaml | CONVERTED_FOLDER]
"""

import sys
from pathlib import Path

import torch
from torch.nn.functional import pad
from torch.utils.data import DataLoader

import labelmerge

CROP = 96


def random_crop(sample):
    """Sources differ in size, and a batch needs one. Small frames are padded with pixels that carry no loss."""
    image = torch.from_numpy(sample.image).permute(2, 0, 1)
    sets = torch.from_numpy(sample.sets)
    top, left = (int(torch.randint(max(side - CROP, 0) + 1, ())) for side in sets.shape)
    window = (..., slice(top, top + CROP), slice(left, left + CROP))
    image, sets = image[window], sets[window]
    missing = (0, CROP - sets.shape[1], 0, CROP - sets.shape[0])
    return pad(image, missing) / 255, pad(sets, missing, value=255)


def main(dataset=Path(__file__).parent / "recipes" / "example.yaml"):
    torch.manual_seed(0)
    data = labelmerge.open_dataset(dataset, split="train", transform=random_crop)
    model = torch.nn.Conv2d(3, len(data.classes), 3, padding=1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    loader = DataLoader(data, batch_size=4, shuffle=True, num_workers=2, persistent_workers=True)
    print(data)
    for epoch in range(1, 4):
        losses = []
        for images, sets in loader:
            loss = labelmerge.partial_label_cross_entropy(model(images), sets, data.set_matrix)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: {len(losses)} batches, mean loss {sum(losses) / len(losses):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
