"""Write a set of scans again as a phone would take them, with the same questions.

    python tools/retake.py QUESTIONS.jsonl OUT

Each image becomes three, by category: `turned` by quarters, `skewed` by 3 to 9 degrees, and
`phone`: 12 megapixels, askew on a table, in perspective and uneven light, and any way up.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

SIZE = (3024, 4032)
SMOOTH = Image.Resampling.BICUBIC


def photographed(scan: Image.Image, chance: np.random.Generator) -> Image.Image:
    def field(rows: int, columns: int, low: float, high: float) -> np.ndarray:
        coarse = chance.uniform(low, high, (rows, columns)).astype(np.float32)
        return np.asarray(Image.fromarray(coarse).resize(SIZE, SMOOTH))[..., None]

    paper = scan.convert("RGBA").rotate(chance.uniform(-7, 7), SMOOTH, expand=True)
    scale = max(np.divide(paper.size, SIZE)) / chance.uniform(0.7, 0.9)
    x, y = (np.array(paper.size) - scale * np.array(SIZE)) / 2
    lean = chance.uniform(0, 0.1) / SIZE[1]
    paper = paper.transform(
        SIZE, Image.Transform.PERSPECTIVE, (scale, 0, x, 0, scale, y, 0, lean), SMOOTH
    )
    table = Image.fromarray((field(30, 400, 0.8, 1.2) * (150, 105, 62)).astype(np.uint8))
    table.paste(paper, mask=paper)
    lit = np.asarray(table) * field(3, 3, 0.6, 0.95) * np.float32([1, 0.96, 0.88])
    noise = 3 * chance.standard_normal((*SIZE[::-1], 1), np.float32)
    return Image.fromarray((lit + noise).clip(0, 255).astype(np.uint8))


def main(questions: Path, out: Path) -> None:
    rows = [json.loads(line) for line in questions.read_text().splitlines()]
    out.mkdir(parents=True)
    with (out / "questions.jsonl").open("w") as file:
        for number, name in enumerate(dict.fromkeys(row["image"] for row in rows)):
            chance = np.random.default_rng(number)
            scan = Image.open(questions.parent / name).convert("RGB")
            skew = chance.choice([-1, 1]) * chance.uniform(3, 9)
            takes = {
                "turned": scan.rotate(90 + 90 * (number % 3), expand=True),
                "skewed": scan.rotate(skew, SMOOTH, expand=True, fillcolor="white"),
                "phone": photographed(scan, chance).rotate(90 * number, expand=True),
            }
            for kind, image in takes.items():
                image.save(out / f"{kind}-{number}.jpg", quality=90)
                for row in (row for row in rows if row["image"] == name):
                    new = {"id": f"{kind}-{row['id']}", "image": f"{kind}-{number}.jpg"}
                    print(json.dumps(row | new | {"category": kind}), file=file)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
