"""How long the page keeps a user waiting, in Chromium: to open, to show a file, and to fit one."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cases
import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

ROWS, COLUMNS = 50_000, 300
WORDS = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])


def large_file(folder, seed, worded):
    """A survey with an id, an age, a sex and otherwise items, of which 2% are blank."""
    rng = np.random.default_rng(seed)
    level = rng.choice([0.25, 0.5, 0.75], (ROWS, 1))
    steps = rng.binomial(4, level, (ROWS, COLUMNS - 3))
    frame = pd.DataFrame(WORDS[steps] if worded else (steps + 1).astype(str))
    frame = frame.mask(rng.random(steps.shape) < 0.02).add_prefix("q")
    people = {
        "id": range(ROWS),
        "age": rng.integers(18, 80, ROWS),
        "sex": rng.choice(["F", "M"], ROWS),
    }
    pd.DataFrame(people).join(frame).to_csv(path := folder / "large.csv", index=False)
    return path


def waits(browser, path, is_fitted):
    """Return the seconds from the command to the page, from choosing the file to its columns, and
    from Run to the report. The user takes five seconds over the form.
    """
    page = browser.new_page()
    page.set_default_timeout(600_000)
    started = time.perf_counter()
    command = [sys.executable, "-m", "bayeslcr", "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        page.goto(server.stdout.readline().split()[-1])
        ready = time.perf_counter()
        page.set_input_files("#file", path)
        page.wait_for_selector("text=Next: the study")
        found = {"ready": ready - started, "shown": time.perf_counter() - ready}
        if is_fitted:
            page.click("text=Next: the study")
            time.sleep(5)
            started = time.perf_counter()
            page.click("button:text-is('Run')")
            page.wait_for_selector("#report")
            found["fitted"] = time.perf_counter() - started
        server.terminate()
    page.close()
    return found


CASES = {
    "cesd": lambda options, folder, seed: options.data / "cesd.csv",
    "numbers": lambda options, folder, seed: large_file(folder, seed, worded=False),
    "words": lambda options, folder, seed: large_file(folder, seed, worded=True),
}

if __name__ == "__main__":
    options = cases.options(__doc__, CASES)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in options.cases:
            paths = (CASES[name](options, Path(folder), seed) for seed in range(options.seeds))
            runs = [waits(browser, path, name == "cesd") for path in paths]
            medians = (f"{it} {statistics.median(run[it] for run in runs):.1f} s" for it in runs[0])
            print(f"{name}: {', '.join(medians)}", flush=True)
