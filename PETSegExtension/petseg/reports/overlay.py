"""Pictures of contours on a scan, in radiological orientation whatever the scan's own."""

import math
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from petseg.base.block import Block
from petseg.base.grid import Grid
from petseg.base.volume import Volume

Colour = tuple[int, int, int]
RED, BLUE, AMBER, GREEN = (220, 40, 40), (0, 130, 220), (230, 160, 0), (0, 160, 110)
VIOLET = (150, 90, 220)
_INK, _PAPER = (30, 30, 30), (255, 255, 255)
_LINE_PIXELS, _LETTER_PIXELS, _GAP_PIXELS = 20, 7, 4
_SPELLED_OUT = str.maketrans({"β": "beta", "×": "x", "µ": "u", "ß": "ss", "–": "-", "’": "'", "“": '"', "”": '"'})
_LABEL_PIXELS = np.array([20, 14])
# Where a label may go from its point, nearest first, so that none hides another.
_LABEL_STEPS = sorted((_LABEL_PIXELS * (x, y) for x in range(-8, 9) if x for y in range(-6, 7)), key=np.linalg.norm)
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
    picture = Image.new("RGB", (3 * pixels + 2 * _GAP_PIXELS, pixels), _INK)
    for column, (name, right, down, letters) in enumerate(_VIEWS):
        steps = np.array([down, right]) * field_mm / pixels
        plane = np.vstack([np.asarray(center_lps) - steps.sum(axis=0) * (pixels - 1) / 2, steps])
        rgb = _grey(_sampled(volume.voxels, volume.grid, plane, pixels, order=1), black_white)
        for outline in outlines:
            _trace(
                rgb,
                _sampled(outline.region.voxels, outline.region.own_grid, plane, pixels, order=0) > 0,
                outline.colour,
            )
        picture.paste(_labelled(rgb, name, letters), (column * (pixels + _GAP_PIXELS), 0))
    return picture


def projection(
    volume: Volume,
    outlines: Sequence[Outline],
    black_white: tuple[float, float],
    marks: Mapping[str, Sequence[float]] | None = None,
    *,
    pixels: int = 640,
) -> Image.Image:
    """Return the maximum-intensity projection from the front, with text beside marked LPS points."""
    upright = volume.grid.upright
    rows, _, columns = upright.grid.shape
    extent_mm = (upright.grid.spacing_mm * upright.grid.shape)[::2]
    height, width = np.maximum(1, np.round(extent_mm * pixels / extent_mm.max())).astype(int).tolist()

    def enlarged(flat: np.ndarray, resampling: Image.Resampling) -> np.ndarray:
        return np.asarray(Image.fromarray(flat[::-1].astype(np.float32)).resize((width, height), resampling))

    highest = np.fmax.reduce(upright.apply(volume.voxels), axis=1)
    rgb = _grey(enlarged(highest, Image.Resampling.BILINEAR), black_white)
    for colour in dict.fromkeys(outline.colour for outline in outlines):
        shadow = np.zeros((rows, columns), bool)
        for outline in (each for each in outlines if each.colour == colour):
            k, _, i = upright.grid.index_of(outline.region.points_lps()).round().astype(int).T
            shadow[k, i] = True
        _trace(rgb, enlarged(shadow, Image.Resampling.NEAREST) > 0, colour)
    picture = _labelled(rgb, "MIP", "RS")
    taken: list[tuple[np.ndarray, np.ndarray]] = []  # Each label's centre and half size.
    for text, point in (marks or {}).items():
        k, _, i = upright.grid.index_of(point) + 0.5
        spot = np.array([i / columns * width, (1 - k / rows) * height])
        half = np.maximum(_LABEL_PIXELS, [_LETTER_PIXELS * len(text), 0]) / 2
        offsets = (step + np.sign(step) * (half - _LABEL_PIXELS / 2) for step in _LABEL_STEPS)
        places = (np.clip(spot + offset, half, picture.size - half) for offset in offsets)
        free = (place for place in places if all((abs(place - at) >= half + size).any() for at, size in taken))
        taken.append((next(free, spot), half))
        ImageDraw.Draw(picture).line([*spot, *taken[-1][0]], AMBER)
    for text, (place, _) in zip(marks or {}, taken, strict=True):
        _write(picture, text, tuple(place), "mm")
    return picture


def captioned(picture: Image.Image, lines: Sequence[str], outlines: Sequence[Outline] = ()) -> Image.Image:
    """Return the picture under lines of text, with a key to the labelled outlines."""
    key = {_drawable(outline.label): outline.colour for outline in outlines if outline.label}
    lines = [part for line in lines for part in textwrap.wrap(_drawable(line), picture.width // _LETTER_PIXELS)]
    font, places, left, rows = _font(14), {}, math.inf, len(lines)
    for label in key:
        if left + 24 + font.getlength(label) > picture.width:
            left, rows = _GAP_PIXELS, rows + 1
        places[label] = left, (rows - 1) * _LINE_PIXELS + 2
        left += 44 + font.getlength(label)
    header = Image.new("RGB", (picture.width, _LINE_PIXELS * rows + _GAP_PIXELS), _PAPER)
    draw = ImageDraw.Draw(header)
    for row, line in enumerate(lines):
        draw.text((_GAP_PIXELS, row * _LINE_PIXELS + 2), line, _INK, font)
    for label, (left, top) in places.items():
        draw.line((left, top + 9, left + 18, top + 9), key[label], 3)
        draw.text((left + 24, top), label, _INK, font)
    return stacked([header, picture])


def _drawable(text: str) -> str:
    """Return text in the letters of Pillow's own font, which has little beyond ASCII."""
    letters = unicodedata.normalize("NFKD", text.translate(_SPELLED_OUT))
    return "".join(each for each in letters if not unicodedata.combining(each)).encode("ascii", "replace").decode()


def stacked(pictures: Sequence[Image.Image]) -> Image.Image:
    page = Image.new("RGB", (max(each.width for each in pictures), sum(each.height for each in pictures)), _PAPER)
    top = 0
    for picture in pictures:
        page.paste(picture, (0, top))
        top += picture.height
    return page


def _sampled(voxels: np.ndarray, grid: Grid, plane: np.ndarray, pixels: int, *, order: int) -> np.ndarray:
    """Return the values on a plane, given its first pixel and its steps down and right; NaN off the grid."""
    first, down, right = grid.index_of(plane[0] + np.vstack([np.zeros(3), plane[1:]]))
    steps = np.arange(pixels)
    index = (
        first[:, None, None] + (down - first)[:, None, None] * steps[:, None] + (right - first)[:, None, None] * steps
    )
    within = np.logical_and.reduce(
        [(each >= -0.5) & (each < n - 0.5) for each, n in zip(index, grid.shape, strict=True)]
    )
    values = np.full((pixels, pixels), np.nan, np.float32)
    if within.any():
        values[within] = ndimage.map_coordinates(voxels, index[:, within], np.float32, order=order, mode="nearest")
    return values


def _grey(values: np.ndarray, black_white: tuple[float, float]) -> np.ndarray:
    """Return RGB, in which what was not scanned is slate blue."""
    black, white = map(float, black_white)  # An unsigned image's own values would wrap round below.
    grey = np.clip((np.nan_to_num(values) - black) / ((white - black) or 1), 0, 1) * 255
    return np.where(np.isnan(values)[..., None], (190, 200, 215), grey[..., None]).astype(np.uint8)


def _trace(rgb: np.ndarray, mask: np.ndarray, colour: Colour) -> None:
    """Colour the pixels on both sides of the mask's edge."""
    across_rows, across_columns = mask[1:] != mask[:-1], mask[:, 1:] != mask[:, :-1]
    rgb[1:][across_rows] = rgb[:-1][across_rows] = rgb[:, 1:][across_columns] = rgb[:, :-1][across_columns] = colour


def _labelled(rgb: np.ndarray, name: str, letters: str) -> Image.Image:
    picture = Image.fromarray(rgb)
    _write(picture, name, (4, picture.height - 4), "ld")
    _write(picture, letters[0], (4, picture.height / 2), "lm")
    _write(picture, letters[1], (picture.width / 2, 3), "ma")
    return picture


def _write(picture: Image.Image, text: str, place: tuple, anchor: str) -> None:
    ImageDraw.Draw(picture).text(place, text, _INK, _font(12), anchor, stroke_width=2, stroke_fill=_PAPER)


_font = cache(ImageFont.load_default)
