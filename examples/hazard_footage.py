"""Makes 30 small frames, blurred and darkened by known amounts, and the table of their hazard levels.

python examples/hazard_footage.py out/footage
"""

import sys
from itertools import product
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter

BLUR_SIGMAS = {"none": 0, "low": 1, "high": 3}
DARKNESS_GAINS = {"none": 1, "high": 0.3}

out = Path(sys.argv[1])
out.mkdir(parents=True, exist_ok=True)
lines = ["frame,blur,underexposure,group"]
for scene, path in enumerate(sorted((Path(__file__).parent / "data/cityscapes/leftImg8bit").rglob("*.png"))[:5]):
    image = Image.open(path).convert("RGB").resize((192, 108))
    for (blur, sigma), (darkness, gain) in product(BLUR_SIGMAS.items(), DARKNESS_GAINS.items()):
        key = f"scene{scene}_{len(lines):02}"
        ImageEnhance.Brightness(image.filter(ImageFilter.GaussianBlur(sigma))).enhance(gain).save(out / f"{key}.png")
        lines.append(f"{key},{blur},{darkness},scene{scene}")
(out / "hazards.csv").write_text("\n".join(lines) + "\n")
