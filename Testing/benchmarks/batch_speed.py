"""A batch's speed on one core and on two, and its memory at 15 and 150 cases."""

import tempfile
from pathlib import Path

from benchmarks.timing import command, print_table
from petseg.files.images import write_image
from petseg.phantoms.lesion import lesion_phantom

SCANS = 20


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        for seed in range(SCANS):
            write_image(lesion_phantom(15 + seed, spacing_mm=4, seed=seed).volume, folder / f"{seed}.nii.gz")
        for cases, jobs, out in ((15, 2, "few"), (150, 1, "one"), (150, 2, "two"), (150, 2, "two")):
            lines = (f"{number},{number % SCANS}.nii.gz,-30,-30,-30,30,30,30" for number in range(cases))
            (folder / "cases.csv").write_text("\n".join(["id,image,x0,y0,z0,x1,y1,z1", *lines]))
            name = f"{cases:,}" + (", resumed with all done" if (folder / out).exists() else "")
            seconds, megabytes = command("batch", folder / "cases.csv", "--jobs", jobs, "--out", folder / out)
            rows.append((name, jobs, round(seconds, 1), round(megabytes)))
    print_table(("Cases", "Jobs", "Seconds", "Largest process (MB)"), rows)
    print(f"Two jobs are {rows[1][2] / rows[2][2]:.2f} times as fast as one.\n")


if __name__ == "__main__":
    main()
