"""What lies round a lesion. Soft tissue has an uptake of 1."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from training.canvas import Canvas, Ellipsoid, log_uniform, random_direction, random_rotation
from training.lesions.tumour import Tumour


def _beside(rng: Generator, tumour: Tumour, radii: np.ndarray, gap_mm: float) -> Ellipsoid:
    direction, axes = random_direction(rng), random_rotation(rng)
    # The ellipsoid's nearest point faces the tumour's furthest one, so that the gap is as asked.
    stretched = axes @ direction * radii
    to_center = stretched * radii @ axes / np.linalg.norm(stretched)
    tip = tumour.rim[(tumour.rim @ direction).argmax()]
    return Ellipsoid(tip + gap_mm * direction + to_center, radii, axes)


def _tube(rng: Generator, tumour: Tumour, radius_mm: float, gap_mm: float) -> Ellipsoid:
    axes = random_rotation(rng)
    center = axes[0] * (tumour.reach(axes[0]) + gap_mm + radius_mm)
    return Ellipsoid(center, np.array([radius_mm, radius_mm * rng.uniform(0.8, 1.3), rng.uniform(60, 600)]), axes)


def random_collapse(rng: Generator, tumour: Tumour) -> Ellipsoid | None:
    """Return, for some tumours, the lung that has collapsed against them."""
    if not 9 < tumour.radius_mm < 32 or rng.random() > 0.8:
        return None
    radii = (6 + tumour.radius_mm) * rng.uniform(0.75, 1.4) * rng.uniform(0.75, 1.3, 3)
    return _beside(rng, tumour, radii, -rng.uniform(0.15, 1.1) * tumour.radius_mm)


def random_tissue(
    rng: Generator, canvas: Canvas, tumour: Tumour, collapse: Ellipsoid | None, *, phantom: bool
) -> np.ndarray:
    """Return the normal tissue: muscle, fat, vessels, bone, lung, liver and air, or a phantom's water and inserts."""
    tissue = np.ones(canvas.shape, np.float32)
    if not phantom:
        tissue *= np.exp(rng.uniform(0, 0.25) * canvas.texture(rng, log_uniform(rng, 20, 90)))
        tissue *= np.exp(rng.uniform(0, 0.24) * canvas.texture(rng, log_uniform(rng, 6, 18)))
        if rng.random() < 0.4:  # Muscle groups, bowel and marrow.
            patches = canvas.texture(rng, log_uniform(rng, 18, 50)) - rng.uniform(-0.5, 0.8)
            tissue *= 1 + rng.uniform(0.2, 1.1) * expit(5 * patches)
        if rng.random() < np.interp(tumour.radius_mm, [10, 35], [0.03, 0.35]):  # Oedema and inflammation.
            radii = (tumour.radius_mm + 10) * rng.uniform(0.9, 1.8, 3)
            swelling = Ellipsoid(rng.normal(size=3) * 0.3 * tumour.radius_mm, radii, random_rotation(rng))
            tissue *= 1 + rng.uniform(0.4, 1.8) * expit(canvas.depth(swelling) / rng.uniform(3, 8))
        for _ in range(rng.choice([0, 0, 1, 2, 3])):
            vessel = _tube(rng, tumour, log_uniform(rng, 2.5, 12), rng.uniform(0, 35))
            canvas.paint(tissue, canvas.depth(vessel), rng.uniform(1.3, 2.8))
    if rng.random() < 0.3:
        cold = _tube(rng, tumour, log_uniform(rng, 6, 28), rng.uniform(0, 35))
        canvas.paint(tissue, canvas.depth(cold), rng.uniform(0, 0.5))
    scene = rng.choice(["plain", "wall", "lung", "organ"], p=[0, 0.3, 0.7, 0] if collapse else [0.56, 0.22, 0.09, 0.13])
    if scene != "plain":
        direction = random_direction(rng)
        offset_mm = rng.uniform(-1.2, 1.2) * tumour.reach(direction) + rng.normal(0, 4)
        if scene == "lung":
            offset_mm = -tumour.reach(-direction) - rng.uniform(0, 70)
        radius_mm = log_uniform(rng, 60, 600) + 2 * tumour.radius_mm
        side = canvas.depth(Ellipsoid(direction * (offset_mm + radius_mm), np.full(3, radius_mm), np.eye(3)))
        side += rng.uniform(0, 3) * canvas.texture(rng, 40)
        level = rng.uniform(1.5, 3.5) if scene == "organ" else rng.uniform(0.1, 0.55)
        canvas.paint(tissue, side, level * tissue)
    if collapse:
        depth = canvas.depth(collapse, rng.choice([2, 2, 4])) + rng.uniform(0, 3) * canvas.texture(rng, 25)
        canvas.paint(tissue, depth, rng.uniform(0.8, 1.5))
    if rng.random() < np.interp(tumour.radius_mm, [15, 40], [0.3, 0.65]):
        _add_skin(rng, canvas, tumour, tissue, phantom=phantom)
    return tissue


def add_organ(rng: Generator, canvas: Canvas, tissue: np.ndarray) -> None:
    """Put the tumour somewhere in an even organ of one to three litres, such as a liver."""
    radii = rng.uniform(66, 92) * np.exp(rng.normal(size=3) * rng.choice([0.03, 0.2]))
    organ = Ellipsoid(random_direction(rng) * rng.uniform(0, 0.7) * radii.min(), radii, random_rotation(rng))
    canvas.paint(tissue, canvas.depth(organ) + rng.uniform(0, 5) * canvas.texture(rng, 60), rng.uniform(2.1, 4.5))


def add_mucosa(rng: Generator, canvas: Canvas, tumour: Tumour, tissue: np.ndarray) -> None:
    """Run the warm lining of a throat, gullet or bowel through the tumour."""
    radius_mm = rng.uniform(5, 18)
    tube = canvas.depth(_tube(rng, tumour, radius_mm, -tumour.radius_mm - rng.uniform(0, 1) * radius_mm))
    canvas.paint(tissue, tube, rng.uniform(1.6, 3.5) * np.exp(0.25 * canvas.texture(rng, 25)))
    canvas.paint(tissue, tube - rng.uniform(4, 9), rng.uniform(0, 1))


def _add_skin(rng: Generator, canvas: Canvas, tumour: Tumour, tissue: np.ndarray, *, phantom: bool) -> None:
    """End the body, as a limb, a neck or a trunk does."""
    axes = np.eye(3)[[1, 2, 0]] if rng.random() < 0.6 else random_rotation(rng)
    axes = axes * rng.choice([-1, 1])
    reach_mm = max(tumour.reach(sign * axis) for axis in axes[:2] for sign in (-1, 1))
    radius_mm = reach_mm + log_uniform(rng, 10 if tumour.radius_mm < 40 else 4, 150)  # A large mass can fill a limb.
    shift_mm = max(radius_mm - reach_mm - rng.uniform(0, 35), 0)
    body = canvas.depth(Ellipsoid(axes[0] * shift_mm, np.array([radius_mm, radius_mm * 1.1, 900]), axes))
    if not phantom and rng.random() < 0.6:
        canvas.paint(tissue, rng.uniform(5, 20) - body, rng.uniform(0.3, 0.8))
        canvas.paint(tissue, 3 - body, rng.uniform(0.6, 1.5))
    canvas.paint(tissue, -body, rng.uniform(0, 0.08))


def random_neighbours(rng: Generator, tumour: Tumour) -> list[tuple[Ellipsoid, float]]:
    """Return other nodes and hot organs, each with its uptake relative to the tumour's."""
    found = []
    for _ in range(rng.choice([0, 1, 2, 4, 6], p=[0.47, 0.2, 0.13, 0.12, 0.08])):
        radii = log_uniform(rng, 4, 22) * np.exp(rng.normal(size=3) * rng.choice([0, 0.15, 0.3]))
        if rng.random() < 0.08:  # A ureter, a loop of bowel or a tense muscle.
            radii = np.array([*np.full(2, log_uniform(rng, 2.5, 9)), rng.uniform(25, 70)])
        found.append((_beside(rng, tumour, radii, log_uniform(rng, 2, 35)), log_uniform(rng, 0.35, 3.5)))
    if tumour.radius_mm < 20 and rng.random() < 0.27:  # A chain of nodes, which may touch.
        for _ in range(rng.integers(1, 5)):
            radii = log_uniform(rng, 5, 19) * np.exp(rng.normal(size=3) * rng.choice([0, 0.15]))
            gap_mm = rng.uniform(-1, 1) if rng.random() < 0.15 else log_uniform(rng, 1, 9)
            found.append((_beside(rng, tumour, radii, gap_mm), log_uniform(rng, 0.4, 3)))
    for _ in range(rng.choice([0, 1, 3])):  # Further off, where only a click's wide view sees them.
        radii = log_uniform(rng, 5, 35) * np.exp(rng.normal(size=3) * 0.2)
        found.append((_beside(rng, tumour, radii, rng.uniform(35, 80)), log_uniform(rng, 0.3, 4)))
    if rng.random() < 0.2:
        radii = log_uniform(rng, 20, 70) * np.exp(rng.normal(size=3) * rng.choice([0, 0.2]))
        level = log_uniform(rng, 0.4, 3) if rng.random() < 0.7 else log_uniform(rng, 3, 15)
        found.append((_beside(rng, tumour, radii, log_uniform(rng, 1.5, 25)), level))
    return found


def paint_neighbour(rng: Generator, canvas: Canvas, activity: np.ndarray, body: Ellipsoid, level: float) -> None:
    spans = zip(canvas.axes, body.center, body.reach(np.eye(3)) + 8, strict=True)
    window = tuple(slice(*np.searchsorted(axis, [center - reach, center + reach])) for axis, center, reach in spans)
    if min(activity[window].shape) < 2:
        return
    local = Canvas(tuple(axis[part] for axis, part in zip(canvas.axes, window, strict=True)))
    depth, size_mm = local.depth(body), float(body.radii.min())
    if size_mm > 16 and rng.random() < 0.5:
        depth += min(0.08 * size_mm, 1.5) * local.texture(rng, size_mm)
    if size_mm > 12 and rng.random() < 0.25:  # Hollow, as the heart and necrotic nodes are.
        depth = np.minimum(depth, rng.uniform(6, 13) - depth)
    local.paint(activity[window], depth, level * np.exp(rng.choice([0, 0.1, 0.25]) * local.texture(rng, size_mm + 4)))
