"""How accurate, steady and honest each lesion method is, on the benchmark data beside the checkout."""

import argparse
import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import petseg
from petseg.base.block import bounding_window
from petseg.lesion.settings import METHODS, Settings
from petseg.measures.overlap import measure_overlap

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
SUITES = ("iec", "nema", "shapes", "sarcoma")
SPHERE_SUITES = SUITES[:2]
DIAMETERS_MM = (10, 13, 17, 22, 28, 37)
# The suites' images carry no SUV, so the methods that need it are left out.
VARIANTS = {METHODS[name].label: Settings(name) for name in ("auto", "fhmc", "hmc", "t42", "t50", "a50")} | {
    f"Nestle, β {beta}": Settings("nestle", nestle_beta=beta) for beta in (0.3, 0.15)
}
AUTO, FHMC, _, _, T50 = list(VARIANTS)[:5]
LOOSENING_MM = 15
BACKGROUND_BOXES = 50
# Each scan, and the corners in LPS mm of the blocks from which box centres are drawn.
BACKGROUNDS = {
    "Phantom": ("nema-phantom", [((-95, -20, 50), (-65, 60, 75)), ((65, -20, 50), (95, 60, 75))]),
    "Muscle": ("sarcoma-001", [((-125, 0, -855), (-60, 70, -770)), ((-130, -35, -740), (-70, -10, -690))]),
}


@dataclass(frozen=True)
class Case:
    name: str
    suite: str
    volume: petseg.Volume
    truth: np.ndarray
    box: petseg.Box

    @property
    def diameter_mm(self):
        """The nominal size of a phantom's sphere."""
        equivalent_mm = (6000 / np.pi * self.truth.sum() * self.volume.grid.voxel_ml) ** (1 / 3)
        return min(DIAMETERS_MM, key=lambda size: abs(size - equivalent_mm))


@dataclass(frozen=True)
class Score:
    case: Case
    mask: np.ndarray
    dice: float
    error: float
    mean_error: float
    """Of the metabolic region's mean, in per cent of the mean in the true mask. NaN if nothing was found."""
    doubtful: bool


def read_cases(data):
    folder = data / "lesions"
    with (folder / "cases.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            box = petseg.Box.from_corners(*([float(row[axis + end]) for axis in "xyz"] for end in "01"))
            image, truth = (petseg.read_volume(folder / row[column]) for column in ("image", "truth"))
            yield Case(row["id"], row["suite"], image, truth.voxels > 0, box)


def segment(volume, box, settings):
    return petseg.segment_lesion(volume, box, settings.method, **settings.parameters())


def score(case, settings, box=None):
    lesion = segment(case.volume, box or case.box, settings)
    mask, voxels = lesion.mask > 0, case.volume.voxels
    overlap = measure_overlap(mask, case.truth, case.volume.grid)
    mean_error = 100 * (lesion.uptake.mean / voxels[case.truth].mean() - 1) if lesion.found else np.nan
    doubtful = any(flag.code == "doubtful" for flag in lesion.flags)
    return Score(case, mask, overlap.dice, overlap.classification_error_percent, mean_error, doubtful)


def loose_box(case, rng):
    corners = case.box.corners()
    low, high = rng.uniform(0, LOOSENING_MM, (2, 3))
    return petseg.Box.from_corners(corners.min(axis=0) - low, corners.max(axis=0) + high)


def tight_box(case):
    """Return the box that clears the truth by one voxel."""
    starts, stops = np.array([(part.start, part.stop) for part in bounding_window(case.truth)]).T
    return petseg.Box.from_corners(*case.volume.grid.lps_of([starts - 1.5, stops + 0.5]))


def chosen(scores, suite, diameter_mm=None):
    return [each for each in scores if each.case.suite == suite and diameter_mm in (None, each.case.diameter_mm)]


def mean(scores, figure):
    return np.nanmean([getattr(each, figure) for each in scores]) if scores else np.nan


def headline(scores, suite):
    scores = chosen(scores, suite)
    if not scores:
        return "none"
    return f"{mean(scores, 'error'):.1f}" if suite in SPHERE_SUITES else f"{mean(scores, 'dice'):.3f}"


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")


HEADLINES = [f"{suite} CE %" if suite in SPHERE_SUITES else f"{suite} Dice" for suite in SUITES]


def report_accuracy(scores):
    rows = [[label, *(headline(each, suite) for suite in SUITES)] for label, each in scores.items()]
    print_table("Accuracy", ["Method", *HEADLINES], rows)
    header = ["Method", *(f"{size} mm" for size in DIAMETERS_MM)]
    for suite in SPHERE_SUITES:
        rows = [
            [label, *(f"{mean(chosen(each, suite, size), 'error'):.1f}" for size in DIAMETERS_MM)]
            for label, each in scores.items()
        ]
        print_table(f"Classification error by sphere, {suite} (%)", header, rows)
    for suite in SPHERE_SUITES:
        rows = [
            [name, *(f"{mean(chosen(scores[label], suite, size), 'mean_error'):+.1f}" for size in DIAMETERS_MM)]
            for name, label in ((f"{AUTO}, metabolic region", AUTO), (f"{FHMC} 0/2", FHMC), (T50, T50))
        ]
        print_table(f"Error of the mean against the mean in the true mask, {suite} (%)", header, rows)


def report_boxes(scores):
    rows = []
    for label in (AUTO, FHMC):
        given, rng = scores[label], np.random.default_rng(0)
        for name, box_of in (("loose", lambda case, rng=rng: loose_box(case, rng)), ("tight", tight_box)):
            moved = [score(each.case, VARIANTS[label], box_of(each.case)) for each in given]
            agreement = [
                np.mean(
                    [_dice(a.mask, b.mask) for a, b in zip(chosen(given, suite), chosen(moved, suite), strict=True)]
                )
                for suite in SUITES
            ]
            cells = (f"{headline(moved, suite)} ({same:.3f})" for suite, same in zip(SUITES, agreement, strict=True))
            rows.append([f"{label}, {name}", *cells])
    print_table("Other boxes (in brackets, Dice with the result from the given box)", ["Method", *HEADLINES], rows)


def _dice(first, second):
    total = first.sum() + second.sum()
    return 2 * (first & second).sum() / total if total else 1.0


def background_boxes(blocks):
    rng = np.random.default_rng(0)
    for number in range(BACKGROUND_BOXES):
        yield petseg.Box(rng.uniform(*blocks[number % len(blocks)]), rng.uniform(25, 60, 3))


def report_background(data):
    columns = []
    for folder, blocks in BACKGROUNDS.values():
        volume, boxes = petseg.read_volume(data / "dicom" / folder), list(background_boxes(blocks))
        empty = [[not segment(volume, box, VARIANTS[label]).found for box in boxes] for label in (AUTO, FHMC)]
        columns.append([f"{sum(each)} of {len(each)}" for each in empty])
    rows = zip((AUTO, FHMC), *columns, strict=True)
    print_table('Boxes on plain background that give "no lesion found"', ["Method", *BACKGROUNDS], rows)


def report_flags(scores):
    rows = []
    for name, doubtful in (("Flagged as doubtful", True), ("Not flagged", False)):
        group = [each for each in scores if each.doubtful == doubtful]
        rows.append([name, *(f"{headline(group, suite)} ({len(chosen(group, suite))})" for suite in SUITES)])
    print_table(f"{AUTO}: flagged against unflagged (in brackets, cases)", ["Cases", *HEADLINES], rows)


def plot_errors(scores, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    titles = ("Simulated phantom (iec)", "Real phantom scan (nema)")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, suite, title in zip(panels, SPHERE_SUITES, titles, strict=True):
        for label, each in scores.items():
            errors = [mean(chosen(each, suite, size), "error") for size in DIAMETERS_MM]
            style = {"color": "black", "linewidth": 2.5, "zorder": 3} if label == AUTO else {"linewidth": 1.2}
            panel.plot(DIAMETERS_MM, errors, marker="o", markersize=4, label=label, **style)
        panel.set(title=title, xlabel="Sphere diameter (mm)", xticks=DIAMETERS_MM, yscale="log")
        panel.set_yticks([2, 5, 10, 20, 50, 100, 200], ["2", "5", "10", "20", "50", "100", "200"])
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Classification error (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder that holds lesions/ and dicom/")
    parser.add_argument("--plot", type=Path, help="save a PNG of error against sphere size here")
    options = parser.parse_args()
    cases = list(read_cases(options.data))
    scores = {label: [score(case, settings) for case in cases] for label, settings in VARIANTS.items()}
    report_accuracy(scores)
    report_boxes(scores)
    report_background(options.data)
    report_flags(scores[AUTO])
    if options.plot:
        plot_errors(scores, options.plot)


if __name__ == "__main__":
    main()
