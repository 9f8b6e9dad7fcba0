"""Draw the pictures of the README and the manual, from the tutorial's fit."""

import io
from pathlib import Path

from PIL import Image

import bayeslcr
from bayeslcr import datasets

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "images"
NAMES = ["Few symptoms", "Tired", "Low mood", "Severe"]
ITEMS = ["feeling_down", "sleep_problems", "tired", "self_harm_thoughts"]


def main():
    data = datasets.nhanes()
    fit = bayeslcr.fit(data, datasets.NHANES_ITEMS, datasets.NHANES_PREDICTORS)
    fit = fit.relabel(NAMES)
    figures = {
        "profiles": fit.plot.profiles(ITEMS),
        "class_choice": fit.plot.class_choice(),
        "coefficients": fit.plot.coefficients(),
        "probability": fit.plot.probability("bmi"),
    }
    for name, figure in figures.items():
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
        small = Image.open(buffer).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
        small.save(FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
