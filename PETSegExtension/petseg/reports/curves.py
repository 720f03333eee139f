"""A plot of time-activity curves."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from petseg.reports.overlay import BLUE, GREEN, RED, Colour

_SIZE, _LEFT, _TOP, _RIGHT, _BOTTOM = (900, 520), 80, 40, 880, 470
_OVERSAMPLING = 2  # Pillow draws no smooth lines, so the plot is drawn large and reduced.


def curve_colour(number: int) -> Colour:
    """Return blue, red and green for the right ventricle, left ventricle and myocardium, and greys for the rest."""
    grey = 60 + 25 * number
    return (BLUE, RED, GREEN)[number] if number < 3 else (grey, grey, grey)


def _ticks(low: float, high: float) -> np.ndarray:
    """Return five to ten round values that span the range."""
    least = (high - low or 1) / 8
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    step = steps[steps >= least][0]
    return step * np.arange(np.floor(low / step + 0.05), max(np.ceil(high / step), np.floor(low / step) + 1) + 1) + 0.0


def curve_plot(times_s: np.ndarray, curves: Mapping[str, np.ndarray], value_title: str) -> Image.Image:
    picture = Image.new("RGB", (_SIZE[0] * _OVERSAMPLING, _SIZE[1] * _OVERSAMPLING), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14 * _OVERSAMPLING)

    def line(points: list[tuple[float, float]], colour: Colour, width: int) -> None:
        draw.line((np.array(points) * _OVERSAMPLING).ravel().tolist(), colour, width * _OVERSAMPLING, "curve")

    def text(x: float, y: float, words: str, anchor: str) -> None:
        draw.text((x * _OVERSAMPLING, y * _OVERSAMPLING), words, "black", font, anchor)

    values = np.array(list(curves.values()))
    across, up = _ticks(min(0, times_s.min()), times_s.max()), _ticks(min(0, values.min()), values.max())
    for x, tick in zip(np.linspace(_LEFT, _RIGHT, len(across)), across, strict=True):
        line([(x, _TOP), (x, _BOTTOM)], (225, 225, 225), 1)
        text(x, _BOTTOM + 6, f"{tick:g}", "ma")
    for y, tick in zip(np.linspace(_BOTTOM, _TOP, len(up)), up, strict=True):
        line([(_LEFT, y), (_RIGHT, y)], (225, 225, 225), 1)
        text(_LEFT - 6, y, f"{tick:,.8g}", "rm")
    text((_LEFT + _RIGHT) / 2, _SIZE[1] - 6, "Middle of frame (s)", "md")
    text(8, 10, value_title, "la")
    xs = np.interp(times_s, across[[0, -1]], (_LEFT, _RIGHT))
    for number, (name, curve) in enumerate(curves.items()):
        line(list(zip(xs, np.interp(curve, up[[0, -1]], (_BOTTOM, _TOP)), strict=True)), curve_colour(number), 2)
        y = _TOP + 20 * (number + 1)
        line([(_RIGHT - 160, y), (_RIGHT - 135, y)], curve_colour(number), 3)
        text(_RIGHT - 128, y, name, "lm")
    return picture.reduce(_OVERSAMPLING)
