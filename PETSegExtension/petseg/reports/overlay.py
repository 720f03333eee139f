"""Pictures of contours on a scan, in radiological orientation whatever the scan's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from petseg.base.block import Block
from petseg.base.grid import Grid
from petseg.base.volume import Volume

Colour = tuple[int, int, int]
RED, BLUE, AMBER, GREEN = (220, 40, 40), (0, 130, 220), (230, 160, 0), (0, 160, 110)
_INK, _PAPER = (30, 30, 30), (255, 255, 255)
_LINE_PIXELS, _GAP_PIXELS = 20, 4
# Each view's name, the LPS directions of its right and down, and the letters at its left and top.
_VIEWS = (
    ("Axial", (1, 0, 0), (0, 1, 0), "RA"),
    ("Coronal", (1, 0, 0), (0, 0, -1), "RS"),
    ("Sagittal", (0, 1, 0), (0, 0, -1), "AS"),
)


@dataclass(frozen=True)
class Outline:
    region: Block
    colour: Colour
    label: str = ""


def three_planes(
    volume: Volume,
    outlines: Sequence[Outline],
    center_lps: ArrayLike,
    field_mm: float,
    black_white: tuple[float, float],
    *,
    pixels: int = 300,
) -> Image.Image:
    """Return square axial, coronal and sagittal views through a point, side by side.

    `black_white` gives the values shown as black and as white; PET is read with the high value first.
    Outlines follow the voxels' edges, so they show exactly what was measured.
    """
    along = (np.arange(pixels) - (pixels - 1) / 2) * field_mm / pixels
    picture = Image.new("RGB", (3 * pixels + 2 * _GAP_PIXELS, pixels), _INK)
    for column, (name, right, down, letters) in enumerate(_VIEWS):
        points = np.asarray(center_lps) + along[:, None, None] * down + along[None, :, None] * right
        window = volume.grid.window_around(points[:: pixels - 1, :: pixels - 1])
        part = volume.crop(window)
        rgb = _grey(_sampled(part.voxels, part.grid, points, order=1), black_white)
        for outline in outlines:
            _trace(rgb, _sampled(outline.region.voxels, outline.region.own_grid, points, order=0) > 0, outline.colour)
        picture.paste(_labelled(rgb, name, letters), (column * (pixels + _GAP_PIXELS), 0))
    return picture


def projection(
    volume: Volume, outlines: Sequence[Outline], black_white: tuple[float, float], *, pixels: int = 640
) -> Image.Image:
    """Return the maximum-intensity projection from the front; `pixels` is its longer side."""
    upright = volume.grid.upright
    extent_mm = (upright.grid.spacing_mm * upright.grid.shape)[::2]
    size = tuple(np.maximum(1, np.round(extent_mm * pixels / extent_mm.max())).astype(int)[::-1].tolist())

    def projected(voxels: np.ndarray, resampling: Image.Resampling) -> np.ndarray:
        flat = np.fmax.reduce(upright.apply(voxels), axis=1)[::-1]
        return np.asarray(Image.fromarray(flat.astype(np.float32)).resize(size, resampling))

    rgb = _grey(projected(volume.voxels, Image.Resampling.BILINEAR), black_white)
    for outline in outlines:
        _trace(rgb, projected(outline.region.full(), Image.Resampling.NEAREST) > 0, outline.colour)
    return _labelled(rgb, "MIP", "RS")


def captioned(picture: Image.Image, lines: Sequence[str], outlines: Sequence[Outline] = ()) -> Image.Image:
    """Return the picture under lines of text, with a key to the labelled outlines."""
    key = {outline.label: outline.colour for outline in outlines if outline.label}
    header = Image.new("RGB", (picture.width, _LINE_PIXELS * (len(lines) + bool(key)) + _GAP_PIXELS), _PAPER)
    draw, font = ImageDraw.Draw(header), ImageFont.load_default(14)
    for row, line in enumerate(lines):
        draw.text((_GAP_PIXELS, row * _LINE_PIXELS + 2), line, _INK, font)
    left, top = float(_GAP_PIXELS), len(lines) * _LINE_PIXELS + 2
    for label, colour in key.items():
        draw.line((left, top + 9, left + 18, top + 9), colour, 3)
        draw.text((left + 24, top), label, _INK, font)
        left += 44 + font.getlength(label)
    return stacked([header, picture])


def stacked(pictures: Sequence[Image.Image]) -> Image.Image:
    page = Image.new("RGB", (max(each.width for each in pictures), sum(each.height for each in pictures)), _PAPER)
    top = 0
    for picture in pictures:
        page.paste(picture, (0, top))
        top += picture.height
    return page


def _sampled(voxels: np.ndarray, grid: Grid, points_lps: np.ndarray, *, order: int) -> np.ndarray:
    if not voxels.size:
        return np.full(points_lps.shape[:-1], np.nan)
    index = grid.index_of(points_lps)
    values = ndimage.map_coordinates(voxels, np.moveaxis(index, -1, 0), float, order=order, mode="nearest")
    return np.where(((index >= -0.5) & (index < np.array(grid.shape) - 0.5)).all(axis=-1), values, np.nan)


def _grey(values: np.ndarray, black_white: tuple[float, float]) -> np.ndarray:
    """Return RGB, in which what was not scanned is slate blue."""
    black, white = black_white
    grey = np.clip((np.nan_to_num(values) - black) / ((white - black) or 1), 0, 1) * 255
    return np.where(np.isnan(values)[..., None], (190, 200, 215), grey[..., None]).astype(np.uint8)


def _trace(rgb: np.ndarray, mask: np.ndarray, colour: Colour) -> None:
    rgb[ndimage.binary_dilation(mask) & ~ndimage.binary_erosion(mask, border_value=1)] = colour


def _labelled(rgb: np.ndarray, name: str, letters: str) -> Image.Image:
    picture = Image.fromarray(rgb)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(12)
    places = ((4, picture.height - 4), "ld"), ((4, picture.height / 2), "lm"), ((picture.width / 2, 3), "ma")
    for text, (place, anchor) in zip((name, *letters), places, strict=True):
        draw.text(place, text, _INK, font, anchor, stroke_width=2, stroke_fill=_PAPER)
    return picture
