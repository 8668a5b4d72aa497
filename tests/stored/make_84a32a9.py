"""Makes 84a32a9.zip: what users of that release have on their disks, all from the drawn example data.

Run it with a Python that has that release installed: python -P tests/stored/make_84a32a9.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import transformers

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples/data"

TYPED = {
    "five.yaml": """
name: five
over: wd2eval
otherwise: unlabeled
labels:
  - {id: 0, name: road, holds: [roadmarking]}
  - {id: 1, name: vegetation, holds: [terrain]}
  - {id: 2, name: sky}
  - {id: 3, name: human, holds: [person, rider]}
  - {id: 4, name: vehicle, holds: [car, van, pickup, truck, bus]}
""",
    "ambulance.yaml": """
name: wd2-ambulance
extends: wd2
extensions: [{add: ambulance, out_of: van, also_found_in: [truck]}]
labels: [{id: 81, name: ambulance, thing: true, supercategory: vehicle, color: [255, 240, 0]}]
""",
    "towns.yaml": """
name: towns
extends: cityscapes
layout: {masks: "gtFine/{split}/{group}/{key}_gtFine_labelIds.png"}
""",
    "ambulances.json": """
{"review": {"dataset": "cityscapes"}, "categories": [{"name": "ambulance", "isthing": 1}], "annotations": [
  {"image_id": "ahornau_000000_000019", "seen": [], "unsure": [[1, 2, 3, 4]],
   "segments_info": [{"id": 54, "old": "car", "new": "ambulance", "bbox": [225, 109, 46, 51]}]}]}
""",
    "recipe.yaml": """
dst: wd2eval
seed: 3
max_size: 64
formats: [semantic, panoptic, sets]
fold: {van: car}
stuff: [bicycle]
sources:
  - {src: wilddash, root: $EXAMPLES/wilddash, count: 2, repeat: 2}
  - {src: idd, root: $EXAMPLES/idd, splits: train, holdout: 0.5}
  - {src: towns.yaml, root: $EXAMPLES/cityscapes, splits: train, ignore: [sky]}
""",
    "hazards.csv": """frame,blur,negative,weather,group
ahornau_000000_000019,none,no,sun,a
ahornau_000000_000049,high,no,rain,a
birkenried_000000_000019,none,no,sun,b
birkenried_000000_000049,high,no,rain,b
erlenfurt_000000_000019,none,no,sun,c
erlenfurt_000000_000049,high,no,rain,c
""",
}
SMALL = "--images none --max-size 64"
CITYSCAPES = f"--src cityscapes --root $EXAMPLES/cityscapes {SMALL}"
COMMANDS = [
    f"convert {CITYSCAPES} --dst wd2eval --out plain",
    f"convert {CITYSCAPES} --dst five.yaml --out five",
    f"convert {CITYSCAPES} --dst ambulance.yaml --ids native --relabel ambulances.json --out ambulance",
    "convert --src wd2eval --root plain --dst cityscapes --images none --out twice",
    "mix recipe.yaml --images none --out mix",
    "detector train --root $EXAMPLES/vedai --features hog --band ir --fold 2 --out car.npz",
    "detector detect --root $EXAMPLES/vedai --model car.npz --fold 2 --out car_02.txt",
    "hazards train --images $EXAMPLES/cityscapes/leftImg8bit --labels hazards.csv --backbone resnet --size 96x64 "
    "--out hazards.safetensors",
    "hazards predict --images $EXAMPLES/cityscapes/leftImg8bit --model hazards.safetensors --out predicted.csv",
]

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    for file, text in TYPED.items():
        (folder / file).write_text(text.lstrip())
    transformers.set_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, num_labels=4)
    transformers.ResNetForImageClassification(config).save_pretrained(folder / "resnet")
    os.environ["EXAMPLES"] = str(EXAMPLES)
    for command in COMMANDS:
        subprocess.run(
            [sys.executable, "-m", "labelmerge", *map(os.path.expandvars, command.split())], cwd=folder, check=True
        )
    shutil.rmtree(folder / "resnet")
    for path in *folder.glob("*.png"), *folder.glob("*/trainers/*"):
        path.unlink()
    shutil.make_archive(HERE / "84a32a9", "zip", folder)
