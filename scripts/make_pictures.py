"""Draw the pictures of the README and the manual, from the tutorial's fit."""

import io
import tempfile
from pathlib import Path

from PIL import Image

import bayeslcr
from bayeslcr import datasets

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "images"
NAMES = ["Few symptoms", "Tired", "Low mood", "Severe"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        datasets.write_nhanes_export(path := Path(folder) / "export.csv")
        fit = bayeslcr.fit(path, "Q*", "age,sex,smoked,bmi", missing={"*": -99, "bmi": -99})
    fit = fit.relabel(NAMES, labels={"age": "Age in years"})
    figures = {
        "lines": fit.plot.lines(),
        "odds_ratios": fit.plot.odds_ratios(),
        "class_choice": fit.plot.class_choice(),
    }
    for name, figure in figures.items():
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
        small = Image.open(buffer).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
        small.save(FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
