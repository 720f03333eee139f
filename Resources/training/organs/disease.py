"""Lesions in, against and away from the organs. Some copy an organ's look, so that place must decide."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from training.body import Body, Part
from training.canvas import Canvas, Ellipsoid, log_uniform, random_direction, random_rotation
from training.organs.details import Detail

_INSIDE = (
    Part.LIVER,
    Part.LIVER,
    Part.LIVER,
    Part.SPLEEN,
    Part.KIDNEYS,
    Part.BRAIN,
    Part.STOMACH,
    Part.SALIVARY_GLANDS,
)
_AGAINST = (
    *_INSIDE[2:],
    Part.HEART,
    Part.HEART,
    Detail.MYOCARDIUM,
    Part.BLADDER,
    Part.BLADDER,
    Part.BLADDER,
    Part.KIDNEYS,
)
_ELSEWHERE = (
    Part.SOFT,
    Part.SOFT,
    Part.BONE,
    Part.LUNGS,
    Part.BLOOD,
    Part.BLOOD,
    Part.PROSTATE,
    Part.MUCOSA,
    Detail.COLON,
)
_WITHIN: dict[int, tuple[int, ...]] = {
    Part.HEART: (Part.HEART, Detail.MYOCARDIUM, Detail.RIGHT_VENTRICLE),
    Part.BRAIN: (Part.BRAIN, Detail.WHITE_MATTER),
    Part.KIDNEYS: (Part.KIDNEYS, Detail.RENAL_PELVIS),
    Part.STOMACH: (Part.STOMACH, Detail.STOMACH_CONTENTS),
}
_WITHIN[Detail.MYOCARDIUM] = _WITHIN[Part.HEART]
_HOLLOW = (*_WITHIN[Part.HEART], Part.BLADDER)  # A tumour pushes these aside, and does not grow in them.


@dataclass(frozen=True)
class Tumour:
    center: np.ndarray
    radius_mm: float
    suv: float
    relation: str
    """ "in", "against" or "elsewhere"."""
    part: int


def random_tumours(rng: Generator, body: Body, levels: np.ndarray, count: int) -> list[Tumour]:
    """Return tumours at parts that the body shows. One inside an organ is always the hotter of the two."""
    present, tumours = np.bincount(body.parts[::2, ::2, ::2].ravel(), minlength=len(levels)) > 2, []
    for _ in range(count):
        relation = str(rng.choice(["in", "against", "elsewhere"], p=[0.25, 0.4, 0.35]))
        parts = [part for part in {"in": _INSIDE, "against": _AGAINST}.get(relation, _ELSEWHERE) if present[part]]
        if not parts:
            continue
        part, suv = parts[rng.integers(len(parts))], log_uniform(rng, 3.5, 32)
        radius_mm = log_uniform(rng, 22, 62) if rng.random() < 0.24 else log_uniform(rng, 6, 22)
        center = body.random_site(rng, part)
        if relation == "in":
            suv = max(levels[part] * log_uniform(rng, 1.8, 7 if levels[part] < 5 else 3.5), 4)
            radius_mm = radius_mm if part == Part.LIVER else min(radius_mm, 20)
        elif relation == "against":
            center = _past_edge(body, part, center, random_direction(rng), radius_mm * rng.uniform(0.4, 1.3))
            if rng.random() < 0.12:
                suv = max(levels[part] * rng.uniform(0.7, 1.4), 3.5)
        tumours.append(Tumour(center, radius_mm, float(suv), relation, part))
        if relation == "elsewhere" and rng.random() < 0.3:  # A chain or cluster of nodes.
            for offset in np.cumsum(rng.normal([14, 0, 0], 11, (rng.integers(1, 5), 3)), axis=0):
                tumours.append(Tumour(center + offset, rng.uniform(5, 14), suv * rng.uniform(0.6, 1.3), relation, part))
    return tumours


def _past_edge(body: Body, part: int, start: np.ndarray, direction: np.ndarray, beyond_mm: float) -> np.ndarray:
    ray = start + np.arange(0, 200, 3)[:, None] * direction
    index = tuple(np.searchsorted(axis[:-1], at) for axis, at in zip(body.canvas.axes, ray.T, strict=True))
    return ray[np.isin(body.parts[index], _WITHIN.get(part, part)).argmin()] + beyond_mm * direction


def paint_tumours(rng: Generator, body: Body, activity: np.ndarray, tumours: list[Tumour]) -> np.ndarray:
    """Add the tumours to `activity`. Return their numbers, from 1, where they stand out or lie in quiet tissue."""
    numbers = np.zeros(activity.shape, np.uint8)
    for number, tumour in enumerate(tumours, 1):
        reach = 1.7 * tumour.radius_mm + 4
        spans = zip(body.canvas.axes, tumour.center, strict=True)
        window = tuple(slice(*np.searchsorted(axis, [at - reach, at + reach])) for axis, at in spans)
        near = Canvas(tuple(axis[at] for axis, at in zip(body.canvas.axes, window, strict=True)))
        if min(near.shape) < 2:
            continue
        radii = tumour.radius_mm * np.exp(rng.uniform(-1, 1, 3) * rng.uniform(0, 0.4))
        texture = near.texture(rng, tumour.radius_mm * rng.uniform(0.6, 1.3))
        depth = near.depth(Ellipsoid(tumour.center, radii, random_rotation(rng)))
        depth += texture * tumour.radius_mm * rng.uniform(0, 0.2)
        level = tumour.suv * np.exp(texture[::-1, ::-1].clip(-2, 2) * rng.uniform(0, 0.35))
        if tumour.radius_mm > 17 and rng.random() < 0.4:  # A necrotic core makes a ring, like the heart's.
            level *= 1 - rng.uniform(0.6, 0.95) * near.cover(depth - rng.uniform(8, 16))
        parts, before = body.parts[window], activity[window]
        cover = near.cover(depth) * ((parts != Part.AIR) & ~np.isin(parts, _HOLLOW, kind="table"))
        numbers[window][(cover > 0.4) & (tumour.suv > 1.3 * before)] = number
        numbers[window][(cover > 0.4) & (before < 3)] = number
        before += cover * (np.maximum(level, before * (before > 3)) - before)
    return numbers
