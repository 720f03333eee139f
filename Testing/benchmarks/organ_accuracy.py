"""How well normal organs are named, and how seldom a tumour is, on a real scan and on simulated held-out bodies."""

import argparse
import csv
from collections import defaultdict

import numpy as np
from scipy import ndimage

import petseg
from benchmarks.timing import DATA, print_table
from petseg.base import units
from petseg.lesion.hot_spots import smoothed
from petseg.lesion.regions import voxels_at
from petseg.lesion.settings import FIND_SUV
from petseg.measures.reference import measure_reference
from petseg.organs.labels import NormalOrgan
from petseg.phantoms.lesion import ellipsoid
from training.body import Part, anatomy_files
from training.organs.details import Detail
from training.organs.scans import random_patient, random_scan

# Model-labelled points of sarcoma-001, in LPS mm.
POINTS = {
    "brain": (21, -16, -15),
    "myocardium": (31, -26, -299),
    "right kidney": (-49, 54, -482),
    "left kidney": (101, 63, -489),
    "bladder": (26, 31, -679),
    "liver": (-68, 16, -374),
    "tumour": (45, 45, -790),
}
SITES = {
    ("in", Part.LIVER): "in the liver",
    ("in", Part.KIDNEYS): "in a kidney",
    ("against", Part.HEART): "against the heart",
    ("against", Detail.MYOCARDIUM): "against the heart",
    ("against", Part.BLADDER): "against the bladder",
}
LESIONS_PER_BODY = 14
LEAST_LESION_ML = 0.5


def real_scan(volume):
    labels = petseg.name_organs(volume).labels.full()
    found = {name: labels[voxels_at(volume.grid, [point])][0] for name, point in POINTS.items()}
    rows = [(name, NormalOrgan(label).text if label else "not named") for name, label in found.items()]
    for kind, center in petseg.place_references(volume).items():
        rows.append((f"Mean SUV, {kind}", f"{measure_reference(volume, kind, center).mean:.2f}"))
    candidates = petseg.find_lesions(volume)
    rows += [(each.normal or f"candidate, {each.place}", f"{each.region.volume_ml:.1f} ml") for each in candidates]
    print_table(("sarcoma-001", "Result"), rows)


def cases(folder, suite):
    with (DATA / folder / "cases.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["suite"] == suite]
    return [[petseg.read_volume(DATA / folder / row[key]) for key in ("image", "truth")] for row in rows]


def named_share(volume, truth):
    return np.mean(petseg.name_organs(volume).labels.full()[truth] > 0)


def sarcomas():
    pairs = [(image, truth.voxels > 0) for image, truth in cases("lesions", "sarcoma")]
    share = np.average([named_share(*pair) for pair in pairs], weights=[truth.sum() for _, truth in pairs])
    print_table(("Sarcoma suite", "Tumour voxels named as an organ"), [(f"{len(pairs)} scans", f"{share:.2%}")])


def with_ball(volume, center, diameter_mm, suv):
    """Return the real scan with a blurred ball added, and the ball."""

    ball = ellipsoid(volume.grid, center, diameter_mm / 2)
    added = ndimage.gaussian_filter(ball * (suv - volume.voxels).clip(0), 3 / volume.grid.spacing_mm)
    return volume.like(volume.voxels + added.astype(np.float32), volume.unit), ball > 0.5


def added_to_real_scan(volume, rng, rounds):
    """Put a ball in the liver, one above the heart and one against the bladder, again and again."""
    organs, shares = petseg.name_organs(volume), defaultdict(list)
    hot = volume.voxels >= FIND_SUV
    heart, bladder = (
        volume.grid.lps_of(np.argwhere(hot & (organs.labels.full() == each)))
        for each in (NormalOrgan.HEART, NormalOrgan.BLADDER)
    )
    for _ in range(rounds):
        changed, balls = volume, {}
        for site in ("in the liver", "above the heart", "against the bladder"):
            diameter_mm, way = rng.uniform(15, 40), rng.normal(size=3)
            if site == "in the liver":
                center = POINTS["liver"] + 12 * way
            else:
                points, way = (heart, 0.3 * way + (0, 0, 1)) if "heart" in site else (bladder, way)
                way /= np.linalg.norm(way)
                center = points[(points @ way).argmax()] + way * diameter_mm * rng.uniform(0.3, 0.6)
            changed, balls[site] = with_ball(changed, center, diameter_mm, rng.uniform(6, 15))
        for site, ball in balls.items():
            shares[site].append(named_share(changed, ball))
    print_shares("Balls added to sarcoma-001", shares)


def print_shares(title, shares):
    rows = [
        (site, len(each), *(np.sum(np.array(each) > least) for least in (0.9, 0.5))) for site, each in shares.items()
    ]
    print_table((title, "Count", "Over 90 % taken for an organ", "Over half taken for an organ"), rows)


def simulated_scans(rng, count):
    """Yield whole bodies, and every third a part of one, built on the maps that training never saw."""
    paths = anatomy_files(DATA / "anatomy", held_out=True)
    for number in range(count):
        voxel_mm = np.array([rng.uniform(3, 5), *[rng.uniform(3.5, 5.5)] * 2])
        field_mm = np.array([rng.uniform(300, 600) if number % 3 == 2 else 950, 340, 480])
        scan = random_scan(
            rng, random_patient(rng, paths), tuple((field_mm / voxel_mm).astype(int)), voxel_mm, LESIONS_PER_BODY
        )
        yield scan, petseg.Volume(scan.suv, petseg.Grid.axial(scan.suv.shape, voxel_mm), units.SUV_BW)


def is_hot_spot(smooth, lesion):
    """Tell whether a reader could see a lesion: it reaches SUV 4, and the top sixth of its peak is mostly its own."""
    peak = smooth[lesion].max()
    pieces, _ = ndimage.label(smooth >= peak * 5 / 6)
    return peak >= FIND_SUV and lesion[pieces == pieces[lesion][smooth[lesion].argmax()]].mean() > 0.5


def simulated(scans):
    lesions, hot_ml, livers = defaultdict(list), np.zeros((2, len(NormalOrgan) + 1)), []
    for scan, volume in scans:
        labels, smooth = petseg.name_organs(volume).labels.full(), smoothed(volume)
        sizes, aside = (np.bincount(each, minlength=256) for each in (scan.numbers.ravel(), scan.numbers[labels > 0]))
        for number, tumour in enumerate(scan.tumours, 1):
            if sizes[number] * volume.grid.voxel_ml >= LEAST_LESION_ML:
                site = SITES.get((tumour.relation, tumour.part), "other organs")
                share = aside[number] / sizes[number]
                lesions["away from organs" if tumour.relation == "elsewhere" else site].append(share)
                if tumour.relation != "elsewhere":
                    lesions["all in or against organs"].append(share)
                    if is_hot_spot(smooth, scan.numbers == number):
                        lesions["all in or against organs, that show as a hot spot"].append(share)
        for organ in NormalOrgan:
            hot = labels[(scan.classes == organ) & (scan.suv >= FIND_SUV)]
            hot_ml[:, organ] += np.array([np.count_nonzero(hot), hot.size]) * volume.grid.voxel_ml
        if center := petseg.place_references(volume).get("liver"):
            livers.append(abs(measure_reference(volume, "liver", center).mean / scan.levels[Part.LIVER] - 1))
    print_shares("Simulated lesions", dict(sorted(lesions.items())))
    shares = [f"{named / max(whole, 1):.0%}" for named, whole in hot_ml.T[1:]]
    print_table([organ.text.capitalize() for organ in NormalOrgan], [shares])
    errors = (f"{np.median(livers):.1%}", f"{max(livers):.1%}")
    print_table(("Liver regions placed", "Median error of the mean", "Largest"), [(len(livers), *errors)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", type=int, default=36)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    volume = petseg.read_volume(DATA / "dicom" / "sarcoma-001")
    real_scan(volume)
    sarcomas()
    added_to_real_scan(volume, np.random.default_rng(options.seed), 12)
    simulated(simulated_scans(np.random.default_rng(options.seed), options.bodies))


if __name__ == "__main__":
    main()
