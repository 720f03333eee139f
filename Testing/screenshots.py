"""Draws the pictures in Resources: `PYTHONPATH=Testing:PETSegExtension python -m screenshots`."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from PyQt5 import QtGui

from benchmarks.timing import DATA
from standin import application
from standin.database import load_series
from standin.user import open_module
from standin.views import slice_picture

RESOURCES = Path(__file__).resolve().parents[1] / "Resources"
ICON = RESOURCES.parent / "PETSegExtension/Resources/Icons/PETLesionSegmentation.svg"
CAPTION_PX = 24


def save(name, panel, views, caption):
    """Put slice views, one above the other, beside a panel."""
    height = max(panel.height, sum(view.height for view in views))
    picture = Image.new("RGB", (panel.width + views[0].width, height + CAPTION_PX), panel.getpixel((0, 0)))
    picture.paste(panel)
    for index, view in enumerate(views):
        picture.paste(view, (panel.width, index * view.height))
    ImageDraw.Draw(picture).text((12, height + 5), caption, "dimgray", ImageFont.load_default(12))
    picture.save(RESOURCES / "Screenshots" / name, optimize=True)


def lesion(steps):
    from petseg import Box

    folder, user = DATA / "dicom/sarcoma-001", open_module(steps.MODULE)
    user.set("PET", load_series(folder))
    user.set("Fuse on CT", load_series(folder, "CT"))
    box = Box.from_corners((8, -50, -852), (134, 68, -732)).grown(6)
    steps.draw_box(user, box)
    steps.markups.jump_to(box.center, user.logic.pet)
    views = [slice_picture(name, 230) for name in ("Red", "Green")]
    credit = "Scan: Vallieres et al. 2015, The Cancer Imaging Archive, CC BY 3.0."
    save("lesion.png", user.picture(), views, f"Drawn by the test stand-in for Slicer. {credit}")


def response(steps):
    from petseg.phantoms.whole_body import whole_body_pair
    from PETSegLib.logic.scans import add_scan

    user, nodes = open_module(steps.MODULE), []
    for name, phantom in zip(("Baseline", "Follow-up"), whole_body_pair(), strict=True):
        nodes.append(add_scan(phantom.volume, name))
        user.set("PET", nodes[-1])
        for label, box in enumerate(phantom.boxes, 1):
            if label in phantom.truth:
                steps.accept_box(user, box)
        user.logic.read.place_references({"liver": phantom.liver_lps, "blood_pool": phantom.aorta_lps})
    user.section("Response").set("Baseline PET", nodes[0])
    steps.markups.jump_to((10, -20, 140), nodes[1])
    views = [slice_picture("Green", 520)]
    save(
        "response.png",
        user.section("Response").picture(),
        views,
        "Drawn by the test stand-in for Slicer. Simulated scans.",
    )


def main():
    application.start()
    from extension import lesion_steps

    QtGui.QIcon(str(ICON)).pixmap(128).save(str(RESOURCES / "PETSeg.png"))
    for draw in (lesion, response):
        draw(lesion_steps)
        assert not application.reset()


if __name__ == "__main__":
    main()
