"""What a whole-body scan shows beyond the shared body: heart muscle, urine, vessels, bones, bowel loops and arms.

Places are in millimetres, in (k, j, i) order: up, back and left.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import ndimage

from training.body import Body, Part
from training.canvas import Canvas, random_direction

_PADDING = ((0, 26), (12, 6), (22, 22))  # Cells: room for the crown, a large belly and the arms.
_SIDES = (-1, 1)


class Detail(IntEnum):
    """Parts that this module adds. Their numbers leave room for the shared body's."""

    MYOCARDIUM = 32
    RIGHT_VENTRICLE = 33
    RENAL_PELVIS = 34
    URETER = 35
    URETER_HALO = 36
    STOMACH_CONTENTS = 37
    WHITE_MATTER = 38
    AORTA = 39
    COLON = 40
    SMALL_BOWEL = 41
    TONSILS = 42
    THYROID = 43
    EYES = 44
    TENSE_MUSCLE = 45
    GALLBLADDER = 46
    GONADS = 47
    SMALL_BONE = 48
    BROWN_FAT = 49


PARTS = max(Detail) + 1
_FLESH = (Part.SOFT, Part.FAT, Part.BOWEL, Part.MUCOSA)
_SPACE = (Part.AIR, *_FLESH)


@dataclass(frozen=True, eq=False)
class DetailedBody:
    body: Body
    dome_mm: float
    """The height of the liver's top."""
    skull_mm: float
    """The height of the skull's base."""
    middle: np.ndarray
    """The (j, i) of the trunk's axis, in millimetres."""


class _Drawing:
    def __init__(self, rng: Generator, body: Body) -> None:
        self.rng, self.parts = rng, np.pad(body.parts, _PADDING)
        self.parts[np.isin(self.parts, (Part.BONE, Part.BLOOD), kind="table")] = Part.SOFT  # Redrawn with their curves.
        self.step = np.array([axis[1] - axis[0] for axis in body.canvas.axes])
        self.axes = tuple(np.arange(n, dtype=np.float32) * s for n, s in zip(self.parts.shape, self.step, strict=True))
        self.points = self._organ_points()

    def _organ_points(self) -> dict[int, np.ndarray]:
        """Return each organ's cells, and rub out the stray islands that the maps' own model left."""
        points = {}
        for part, window in enumerate(ndimage.find_objects(self.parts, Part.SALIVARY_GLANDS), 1):
            if window is None:
                continue
            islands, _ = ndimage.label(self.parts[window] == part)
            sizes = np.bincount(islands.ravel())[1:]
            share = {Part.KIDNEYS: 0.15, Part.LUNGS: 0.15, Part.SALIVARY_GLANDS: 0.05}.get(Part(part), 1)
            kept = np.append(False, sizes >= share * sizes.max())[islands]
            self.parts[window][(islands > 0) & ~kept] = Part.SOFT
            points[part] = (np.argwhere(kept) + [at.start for at in window]) * self.step
        return points

    def near(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Return a view of the cells between two corners, and their places as open grids."""
        starts, stops = (np.ceil(corner / self.step).clip(0).astype(int) for corner in (low, high))
        window = tuple(slice(*span) for span in zip(starts, stops, strict=True))
        return self.parts[window], np.ix_(*(axis[at] for axis, at in zip(self.axes, window, strict=True)))

    def fill(self, cells: np.ndarray, where: np.ndarray, part: int, over: Sequence[int]) -> None:
        replaced = np.arange(PARTS, dtype=np.uint8)
        replaced[list(over)] = part
        cells[where] = replaced[cells[where]]

    def ball(self, center: ArrayLike, radii: ArrayLike, part: int, over: Sequence[int] = _FLESH) -> None:
        center, radii = np.asarray(center), np.broadcast_to(radii, 3)
        cells, places = self.near(center - radii, center + radii)
        k, j, i = (((at - c) / r).astype(np.float32) ** 2 for at, c, r in zip(places, center, radii, strict=True))
        self.fill(cells, k + j + i < 1, part, over)

    def tube(self, path: ArrayLike, radius: float, part: int, over: Sequence[int] = _FLESH) -> None:
        for start, end in pairwise(np.asarray(path, np.float32)):
            cells, places = self.near(np.minimum(start, end) - radius, np.maximum(start, end) + radius)
            k, j, i = (at - zero for at, zero in zip(places, start, strict=True))
            run = end - start
            share = ((k * run[0] + j * run[1] + i * run[2]) / (run @ run + 1e-6)).clip(0, 1)
            squares = (k - share * run[0]) ** 2 + (j - share * run[1]) ** 2 + (i - share * run[2]) ** 2
            self.fill(cells, squares < radius**2, part, over)

    def shaken(self, path: ArrayLike, mm: float) -> np.ndarray:
        return np.asarray(path) + self.rng.normal(0, mm, np.shape(path))

    def hollow(self, part: Part, wall_cells: int, inside: int) -> None:
        cells, _ = self.near(self.points[part].min(0) - self.step, self.points[part].max(0) + 2 * self.step)
        cells[ndimage.binary_erosion(cells == part, iterations=wall_cells)] = inside


class _Frame:
    """The body's landmarks, and the curve of its spine."""

    def __init__(self, points: dict[int, np.ndarray]) -> None:
        lungs, kidneys, self.bladder = points[Part.LUNGS], points[Part.KIDNEYS], points[Part.BLADDER].mean(0)
        (self.base, front, right), (self.apex, back, left) = lungs.min(0), lungs.max(0)
        self.y, self.x, self.half_width = (front + back) / 2, (right + left) / 2, (left - right) / 2
        self.floor, self.pole = points[Part.BLADDER][:, 0].min(), kidneys[:, 0].min()
        self.dome = points[Part.LIVER][:, 0].max()
        brain = points.get(Part.BRAIN, np.array([[self.apex + 120, self.y, self.x]]))
        self.skull = np.array([brain[:, 0].min(), *brain[:, 1:].mean(0)])
        top = lungs[lungs[:, 0] > self.apex - 25].mean(0)
        self._knots = np.array(
            [
                self.bladder + np.array([10, 90, 0]),
                self.bladder + np.array([70, 75, 0]),
                [self.bladder[0] + 115, kidneys[:, 1].mean() - 22, (self.bladder[2] + self.x) / 2],
                [kidneys[:, 0].mean(), kidneys[:, 1].mean() - 8, self.x],
                [self.dome + 10, back - 48, self.x],
                [self.apex - 70, back - 48, self.x],
                [self.apex, top[1] - 2, self.x],
                self.skull + np.array([-10, 12, 0]),
            ]
        )
        self._knots[:, 0] = np.maximum.accumulate(self._knots[:, 0])

    def spine(self, z: float, back: float = 0, left: float = 0) -> np.ndarray:
        """Return a place at a height, counted from the middle of the vertebra there."""
        y, x = (np.interp(z, self._knots[:, 0], self._knots[:, axis]) for axis in (1, 2))
        return np.array([z, y + back, x + left])

    @property
    def landmarks(self) -> np.ndarray:
        return np.array([self.floor, self.pole, self.dome, self.apex, self.skull[0]])


def detailed(rng: Generator, body: Body) -> DetailedBody | None:
    """Return the body with its details, or None if its map lacks an organ or has them in an impossible order."""
    drawing = _Drawing(rng, body)
    if any(len(drawing.points.get(part, ())) < 100 for part in (Part.BLADDER, Part.HEART, Part.STOMACH)):
        return None
    frame = _Frame(drawing.points)
    if np.diff(frame.landmarks).min() < 40:
        return None
    for draw in (_outline, _head, _heart, _vessels, _skeleton, _urinary_tract, _gut, _muscles):
        draw(rng, drawing, frame)
    return DetailedBody(
        Body(Canvas(drawing.axes), drawing.parts), frame.dome, frame.skull[0], np.array([frame.y, frame.x])
    )


def _outline(rng: Generator, drawing: _Drawing, frame: _Frame) -> None:
    air, wide = (Part.AIR,), frame.half_width
    if rng.random() < 0.4:  # A large patient.
        radii = [rng.uniform(200, 300), rng.uniform(130, 175), wide + rng.uniform(45, 95)]
        drawing.ball([frame.pole, frame.y - 20, frame.x], radii, Part.FAT, air)
    arms_up, thickness, breast = rng.random() < 0.6, rng.uniform(36, 58), rng.uniform(-60, 75)
    for side in _SIDES:
        drawing.ball(frame.bladder + np.array([-10, 55, 70 * side]), rng.uniform(75, 110), Part.FAT, air)
        if breast > 30:
            drawing.ball([frame.dome + 40, frame.y - 100, frame.x + 90 * side], breast, Part.FAT, air)
        shoulder = np.array([frame.apex - 10, frame.y + 10, frame.x + side * (wide + 25)])
        out = rng.uniform(25, 70) * side
        reach = [[240, -50, out / 2], [330, -20, -90.0 * side]] if arms_up else [[-280, 20, out], [-560, -50, out / 2]]
        arm = np.vstack([shoulder, shoulder + drawing.shaken(reach, 15)])
        drawing.tube(arm, thickness, Part.FAT, air)
        drawing.tube(arm, 0.75 * thickness, Part.SOFT, (Part.FAT,))
        drawing.tube(arm[:2], 9, Detail.SMALL_BONE)


def _head(rng: Generator, drawing: _Drawing, frame: _Frame) -> None:
    center = frame.skull + np.array([72, 0, 0])
    drawing.tube([frame.spine(frame.apex), frame.skull], 52, Part.SOFT, (Part.AIR,))
    drawing.ball(center, [82, 102, 82], Part.FAT, (Part.AIR,))
    if len(drawing.points.get(Part.BRAIN, ())) * drawing.step.prod() < 1.1e6:  # The map's scan ended in the head.
        drawing.ball(center, [63, 82, 65], Part.BRAIN, _SPACE)
    drawing.ball(
        drawing.shaken(center, 3), np.array([22, 48, 30]) * rng.uniform(0.6, 1.2), Detail.WHITE_MATTER, (Part.BRAIN,)
    )
    mouth = drawing.shaken(frame.skull + np.array([-25, -55, 0]), 6)
    drawing.ball(mouth, [65, 60, 58], Part.SOFT, (Part.AIR,))
    drawing.ball(mouth + np.array([-15, -15, 0]), rng.uniform(6, 20, 3), Detail.TONSILS)
    drawing.ball(frame.spine(frame.apex + 45, -32), rng.uniform(5, 10), Detail.TONSILS)  # The larynx.
    for side in _SIDES:
        drawing.ball(mouth + np.array([0, 28, 16 * side]), [rng.uniform(9, 18), 7, 7], Detail.TONSILS)
        drawing.ball(frame.skull + np.array([42, -72, 34 * side]), [6, 12, 8], Detail.EYES, _SPACE)
        drawing.ball(frame.spine(frame.apex + 15, -26, 17 * side), [20, 9, 9], Detail.THYROID)


def _heart(rng: Generator, drawing: _Drawing, frame: _Frame) -> None:
    """Fit a left ventricle into the heart's tip, open at its base, with the right ventricle's thin wall beside it."""
    points = drawing.points[Part.HEART]
    axis = drawing.shaken([-0.35, -0.6, 0.72], 0.1)
    axis /= np.linalg.norm(axis)
    size = (len(points) * drawing.step.prod() / 650e3) ** (1 / 3) * rng.uniform(0.88, 1.15)
    long, short, wall = rng.uniform(50, 62) * size, rng.uniform(31, 39) * size, rng.uniform(9, 16)
    tip = points[points @ axis > (points @ axis).max() - 25].mean(0)
    center = tip - axis * (long - 14) + np.array([3, 5, 3])
    walls = [(center, wall, Detail.MYOCARDIUM), (center + np.array([-4, -17, -24]), 4.5, Detail.RIGHT_VENTRICLE)]
    for middle, thickness, part in walls:
        cells, places = drawing.near(middle - long, middle + long)
        k, j, i = (at - zero for at, zero in zip(places, middle, strict=True))
        along = k * axis[0] + j * axis[1] + i * axis[2]
        across = k**2 + j**2 + i**2 - along**2
        outer = ((along / long) ** 2 + across / short**2 < 1) & (along > -rng.uniform(0.45, 0.8) * long)
        inner = (along / (long - thickness)) ** 2 + across / (short - thickness) ** 2 < 1
        if part == Detail.MYOCARDIUM:
            drawing.fill(cells, outer, Part.HEART, (*_FLESH, Part.LUNGS))
            drawing.fill(cells, outer & ~inner, part, (Part.HEART,))
        else:
            drawing.fill(cells, outer & ~inner & (j + i < -10), part, (Part.HEART,))


def _vessels(rng: Generator, drawing: _Drawing, frame: _Frame) -> None:
    lungs, heart, radius = drawing.points[Part.LUNGS], drawing.points[Part.HEART], rng.uniform(10.5, 15)
    arch = min(heart[:, 0].max() + 25, frame.apex - 40)
    descending = []
    for z in np.linspace(arch - 12, frame.dome - 20, 5):  # It lies in a groove of the left lung.
        at = frame.spine(z, np.interp(z, [frame.dome - 20, arch - 30], [-27, -12]))
        beside = lungs[(abs(lungs[:, 0] - z) < 8) & (abs(lungs[:, 1] - at[1]) < 6) & (lungs[:, 2] > at[2] + 8), 2]
        at[2] += np.clip(beside.min() - radius - at[2], 10, 36) if beside.size else 14
        descending.append(at)
    root = np.array([arch - 70, heart[:, 1].mean(), frame.x - 2])
    rising = [root, root + np.array([45, -4, -10]), np.array([arch, root[1] + 22, frame.x + 10]), descending[0]]
    fork = frame.spine(frame.bladder[0] + 135, -28)
    drawing.tube(descending, radius, Detail.AORTA, (*_FLESH, Part.LUNGS))
    drawing.tube(rising, radius + 3, Part.BLOOD)
    drawing.tube([descending[-1], frame.spine(frame.pole + 50, -28, 8), fork], 0.8 * radius, Part.BLOOD)
    drawing.tube([frame.spine(frame.dome - 60, -35, -25), fork + np.array([0, 2, -18])], 10, Part.BLOOD)
    drawing.tube([root + np.array([0, 15, -30]), frame.spine(frame.apex - 25, -40, -25)], 10, Part.BLOOD)
    for side in _SIDES:
        drawing.tube(
            [root + np.array([30, 20, 15]), frame.spine(arch - 45, -38, 55 * side)],
            11,
            Part.BLOOD,
            (*_FLESH, Part.LUNGS),
        )
        drawing.tube(
            [rising[2], frame.spine(frame.apex, -25, 30 * side), frame.spine(frame.skull[0], -12, 32 * side)],
            7,
            Part.BLOOD,
        )
        groin = frame.bladder + np.array([[45, 10, 52 * side], [-20, -25, 72 * side], [-300, 20, 70 * side]])
        drawing.tube([fork, *groin], rng.uniform(5, 8), Part.BLOOD)


def _skeleton(rng: Generator, drawing: _Drawing, frame: _Frame) -> None:
    z, pitch = frame.bladder[0] + 30, rng.uniform(24, 35)
    while z < frame.skull[0] - 10:
        size = np.interp(z, [frame.pole, frame.apex + 30], [1, 0.55])
        drawing.ball(frame.spine(z), np.array([16, 19, 23]) * size, Part.BONE)
        drawing.ball(frame.spine(z, 38 * size), np.array([8, 14, 14]) * size, Detail.SMALL_BONE)
        z += pitch * size
    front = drawing.points[Part.HEART][:, 1].min() - 12
    drawing.tube([np.array([frame.dome + 10, front, frame.x]), frame.spine(frame.apex - 35, -65)], 9, Part.BONE)
    for side in _SIDES:
        wing = np.array([[75, 80, 25], [105, 70, 55], [110, 25, 105], [70, 15, 85], [5, 20, 80], [-55, 55, 60]])
        drawing.tube(frame.bladder + drawing.shaken(wing, 5) * [1, 1, side], rng.uniform(9, 14), Part.BONE)
        femur = np.array([[-30, -30, 15], [-10, 15, 85], [-50, 25, 120], [-320, 10, 100]])
        drawing.tube(frame.bladder + femur * [1, 1, side], 11, Detail.SMALL_BONE)


def _urinary_tract(rng: Generator, drawing: _Drawing, frame: _Frame) -> None:
    kidneys = drawing.points[Part.KIDNEYS]
    if rng.random() < 0.3:  # A bladder that has filled since the CT, and become round.
        radii = rng.uniform(26, 46) * rng.uniform(0.88, 1.12, 3)
        drawing.ball(frame.bladder + np.array([0.2 * radii[0], 0, 0]), radii, Part.BLADDER)
    for side in _SIDES:
        own = kidneys[(kidneys[:, 2] - frame.x) * side > 0]
        if len(own) < 300:
            continue
        hilum = drawing.shaken(own.mean(0) + np.array([-6, -9, -14 * side]), 3)
        over = (*_FLESH, Part.KIDNEYS)
        if rng.random() < 0.8:
            drawing.ball(hilum, rng.uniform(4, 11, 3) * (1.8 if rng.random() < 0.1 else 1), Detail.RENAL_PELVIS, over)
        for _ in range(rng.integers(6)):
            calyx = own.mean(0) + 0.6 * (own[rng.integers(len(own))] - own.mean(0))
            drawing.tube([calyx, calyx + rng.random() * (hilum - calyx)], rng.uniform(3, 6), Detail.RENAL_PELVIS, over)
        brim = frame.bladder[0] + 95
        course = [
            frame.spine(hilum[0] - 35, -20, 42 * side),
            frame.spine((hilum[0] - 35 + brim) / 2, -26, 38 * side),
            frame.bladder + np.array([95, 12, 36 * side]),
            frame.bladder + np.array([45, 38, 48 * side]),
            frame.bladder + np.array([2, 24, 24 * side]),
        ]
        knots = np.vstack([hilum, drawing.shaken(course, 5)])
        path = np.column_stack([np.interp(np.linspace(0, 5, 16), range(6), each) for each in knots.T])
        for _ in range(rng.integers(4)):  # Urine comes down in boluses.
            start, radius = max(int(rng.integers(-2, 14)), 0), rng.uniform(3, 5)
            stretch = path[start : start + rng.integers(2, 10)]
            drawing.tube(stretch, radius + 3.5, Detail.URETER_HALO, (*_FLESH, Part.BLOOD))
            drawing.tube(stretch, radius, Detail.URETER, (Detail.URETER_HALO,))
        if rng.random() < 0.6:
            offset = [-95, -45, 14 * side] if Part.PROSTATE in drawing.points else [35, 35, 12 * side]
            drawing.ball(drawing.shaken(frame.bladder + offset, 4), rng.uniform(11, 19, 3), Detail.GONADS, _SPACE)


def _gut(rng: Generator, drawing: _Drawing, frame: _Frame) -> None:
    liver, stomach = drawing.points[Part.LIVER], drawing.points[Part.STOMACH]
    drawing.hollow(Part.STOMACH, int(rng.integers(2, 4)), Detail.STOMACH_CONTENTS)
    under_liver = np.array([np.quantile(liver[:, 0], 0.12), np.quantile(liver[:, 1], 0.25), frame.x - 60])
    drawing.ball(drawing.shaken(under_liver, 6), rng.uniform(9, 22, 3), Detail.GALLBLADDER, (*_FLESH, Part.LIVER))
    wide, low, high = frame.half_width - 35, frame.bladder[0] + 85, frame.pole + 35
    corners = [(low, -55, -0.8), (high, -35, -1), (high, -100, -0.4), (high - 30, -105, 0.2), (high + 50, -60, 0.9)]
    corners += [(high, -15, 1.05), (low, -55, 0.9)]
    colon = [frame.spine(z, back + (z == low) * -10, share * wide) for z, back, share in corners]
    colon += list(frame.bladder + np.array([[55, 0, 20], [45, 60, 0], [-10, 65, 0], [-55, 55, 0]]))
    for stretch in pairwise(drawing.shaken(colon, 9)):
        if rng.random() < 0.6:
            drawing.tube(stretch, rng.uniform(7, 17), Detail.COLON)
    outlet = stomach[stomach[:, 2].argmin()]
    duodenum = [
        outlet,
        frame.spine(high + 25, -35, -50),
        frame.spine(high - 20, -42, -20),
        frame.spine(high + 15, -45, 40),
    ]
    drawing.tube(drawing.shaken(duodenum, 6), rng.uniform(7, 12), Detail.SMALL_BOWEL)
    for _ in range(rng.integers(2, 9)):
        start = frame.spine(rng.uniform(low - 30, high + 20), rng.uniform(-100, -50), rng.uniform(-0.6, 0.9) * wide)
        loop = start + np.cumsum([24 * random_direction(rng) for _ in range(rng.integers(2, 7))], axis=0)
        drawing.tube(loop, rng.uniform(6, 11), Detail.SMALL_BOWEL, (Part.SOFT, Part.BOWEL))


def _muscles(rng: Generator, drawing: _Drawing, frame: _Frame) -> None:
    for _ in range(5):
        start = frame.spine(rng.uniform(0, frame.skull[0]), rng.uniform(-40, 50))
        across, run, radius = np.array([0, 0, rng.uniform(30, 170)]), drawing.shaken([90, 0, 0], 20), rng.uniform(7, 20)
        for side in _SIDES[: rng.integers(1, 3)]:
            drawing.tube(
                [start + side * across, start + side * across + run], radius, Detail.TENSE_MUSCLE, (Part.SOFT,)
            )
    for _ in range(6):
        z, back, left = frame.apex + rng.uniform(-30, 70), rng.uniform(-20, 20), rng.uniform(35, 100)
        for side in _SIDES:
            drawing.ball(drawing.shaken(frame.spine(z, back, side * left), 4), rng.uniform(5, 14, 3), Detail.BROWN_FAT)
