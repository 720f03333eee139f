"""A simulated reader, who marks a case, follows the network's looks and corrects its errors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from petseg.base.box import Box, Point, as_point
from petseg.base.grid import Grid
from petseg.base.volume import Volume
from petseg.lesion.refine.chain_map import chain_fraction
from petseg.lesion.refine.evidence import ViewEvidence, gather_evidence
from petseg.lesion.refine.views import View, box_round, first_view, lesion_in, next_view, runs_out_of
from petseg.lesion.regions import voxels_at
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import Settings
from training.canvas import Canvas, Ellipsoid, log_uniform
from training.lesions.cases import Case

_COARSE_CELL_MM = 3.0  # Wider cells lose nothing on the coarse scan.
_MOST_LOOKS = 5


@dataclass(frozen=True, eq=False)
class Reading:
    """One set of marks on a case, at one of its looks."""

    case: Case
    request: LesionRequest
    also: tuple[Ellipsoid, ...] = ()
    """Neighbours that the reader counts as this lesion."""
    of_tumour: bool = True
    """False if the reader means those neighbours alone."""
    later_view: View | None = None
    chain: Volume | None = None
    looks: int = 0

    @cached_property
    def view(self) -> View:
        view = self.later_view or first_view(self.case.wide_scan.grid, self.request)
        return view if self.later_view else first_view(self._scan_for(view).grid, self.request)

    def begun(self) -> Reading:
        """Return the reading at its first look."""
        first, box = replace(self, later_view=None, chain=None, looks=0), self.request.box
        return replace(first, chain=chain_fraction(self._scan_for(first.view), self.request, box)) if box else first

    def evidence(self) -> ViewEvidence:
        return gather_evidence(self._scan_for(self.view), self.request, self.view, self.chain)

    def truth(self) -> np.ndarray:
        """Return the share of each of the view's cells that is lesion."""
        cells = self.view.cells
        return (0.5 + self.depth_mm(cells) / cells.spacing_mm.mean()).clip(0, 1).astype(np.float32)

    def depth_mm(self, grid: Grid) -> np.ndarray:
        if self.case.tumour is None:
            return np.full(grid.shape, -np.inf, np.float32)
        depths = [Canvas(grid.axes_lps()).depth(each) for each in self.also]
        if self.of_tumour:
            depths.append(self.case.tumour.depth_at(list(grid.axes_lps())))
        return np.max(depths, axis=0)

    def look(self, probability: np.ndarray) -> Volume:
        return Volume(probability * self.view.allowed, self.view.cells)

    def is_settled(self, look: Volume) -> bool:
        """Tell whether this was a close look at the whole lesion."""
        close = self.looks >= (1 if self.request.box else 2)
        return self.looks + 1 >= _MOST_LOOKS or (close and not runs_out_of(look, self.request))

    def continued(self, look: Volume) -> Reading:
        """Return the reading at its next look. After a click, the chain joins from the third."""
        view, chain = next_view(self.case.wide_scan.grid, self.request, look), self.chain
        if not self.request.box and self.looks and (not chain or runs_out_of(look, self.request)):
            chain = chain_fraction(self._scan_for(view), self.request, box_round(look, self.request))
        return replace(self, later_view=view, chain=chain, looks=self.looks + 1)

    def dice(self, look: Volume) -> float:
        found, truth = self._on_scan(look)
        return 2 * (found & truth).sum() / total if (total := found.sum() + truth.sum()) else 1.0

    def corrected(self, rng: Generator, look: Volume) -> Reading:
        """Return the reading begun again, with a point deep in the look's largest error."""
        found, truth = self._on_scan(look)
        grid, request = self.case.scan.grid, self.request
        stride = (slice(None, None, 2 if truth.size > 60_000 else 1),) * 3
        spacing_mm = grid.spacing_mm * stride[0].step
        depths = [
            ndimage.distance_transform_edt(np.pad(each[stride], 1), spacing_mm)
            for each in (truth & ~found, found & ~truth)
        ]
        add = depths[0].max() >= depths[1].max()
        depth = depths[0 if add else 1][1:-1, 1:-1, 1:-1]
        if not depth.any():
            return self.begun()
        point = as_point(grid.lps_of(stride[0].step * rng.choice(np.argwhere(depth >= 0.7 * depth.max()))))
        return replace(self, request=_with_point(request, point, on_lesion=add)).begun()

    def _on_scan(self, look: Volume) -> tuple[np.ndarray, np.ndarray]:
        grid = self.case.scan.grid
        kept = ndimage.maximum_filter(lesion_in(look, self.request), 3) * look.voxels
        found = Canvas(look.grid.axes_lps()).read(np.pad(kept[1:-1, 1:-1, 1:-1], 1), list(grid.axes_lps())) > 0.5
        return found, (self.depth_mm(grid) > 0) & (self.request.box.mask(grid) if self.request.box else True)

    def _scan_for(self, view: View) -> Volume:
        scan, cells = self.case.scan, view.cells
        covered = scan.grid.contains(cells.lps_of([[3] * 3, [28] * 3])).all()
        middle_covered = scan.grid.contains(cells.lps_of([[10] * 3, [21] * 3])).all()
        return scan if covered or (middle_covered and cells.spacing_mm.max() < _COARSE_CELL_MM) else self.case.wide_scan


def random_click(rng: Generator, case: Case, hottest: float = 0.4) -> Point:
    """Return the hottest spot, with that chance; or else any avid voxel, any voxel, or a point near the middle."""
    grid = case.scan.grid
    depth_mm = Reading(case, LesionRequest(case.box)).depth_mm(grid)
    cells = np.argwhere(depth_mm > 0)
    if not cells.size:
        return as_point(grid.lps_of(grid.index_of(case.box.center).clip(0, np.array(grid.shape) - 1)))
    uptake, depths = case.scan.voxels[depth_mm > 0], depth_mm[depth_mm > 0]
    ways = uptake == uptake.max(), uptake >= np.median(uptake), depths > 0, depths >= 0.6 * depths.max()
    index = rng.choice(cells[ways[0 if rng.random() < hottest else rng.integers(1, 4)]])
    return as_point(grid.lps_of((index + rng.uniform(-0.5, 0.5, 3) * rng.choice([0, 1])).clip(0)))


def random_readings(rng: Generator, case: Case) -> list[Reading]:
    """Return a box and a click or two on a case, some with further marks from the start."""
    readings: list[Reading] = []
    for boxed in (True, False, rng.random() < 0.6):
        if readings and rng.random() < (0.35 if case.tumour else 0.75):
            continue
        levels = int(rng.choice([1, 2, 3, 4, 5], p=[0.08, 0.78, 0.08, 0.03, 0.03]))
        settings = Settings(fuzzy_levels=levels, max_iterations=round(log_uniform(rng, 1, 5)))
        box = case.box if boxed else None
        if box and readings and not case.neighbours:  # One that dwarfs the lesion.
            low, high = rng.uniform(0, 60, (2, 3))
            box = Box.from_corners(box.corners().min(axis=0) - low, box.corners().max(axis=0) + high)
        pointed = not boxed or (case.tumour is not None and rng.random() < (0.7 if readings else 0.1))
        pointed = pointed or (case.tumour is not None and _is_outshone(case))
        request = LesionRequest(box, settings, seed=random_click(rng, case) if pointed else None)
        readings.append(_with_rim_points(rng, _with_neighbours(rng, Reading(case, request))).begun())
    if case.tumour and case.tumour.kind != "sphere":
        # One click on the hottest part of a mass is the hardest mark to answer, so it is practised most.
        for _ in range(rng.binomial(2, np.interp(case.tumour.radius_mm, [18, 35], [0, 0.65]))):
            readings.append(Reading(case, LesionRequest(None, settings, seed=random_click(rng, case, hottest=0.6))))
    if case.tumour and case.tumour.radius_mm > 30 and rng.random() < 0.15:  # Points spread over a large mass.
        inside = np.argwhere(Reading(case, request).depth_mm(case.scan.grid) > 0)
        points = tuple(map(as_point, case.scan.grid.lps_of(rng.choice(inside, rng.integers(1, 3)))))
        readings.append(Reading(case, LesionRequest(None, settings, seed=random_click(rng, case), this_too=points)))
    # The same scene has another answer for another click.
    if case.tumour and rng.random() < (0.7 if case.tumour.radius_mm < 30 else 0.3) and (nodes := _plain_nodes(case)):
        node = nodes[rng.integers(len(nodes))]
        request = LesionRequest(None, settings, seed=_point_on(rng, node))
        readings.append(Reading(case, request, (node,), of_tumour=False).begun())
    return readings


def _is_outshone(case: Case) -> bool:
    """Tell whether something hotter lies in the middle of the box, so that a reader would also point."""
    grid, voxels = case.scan.grid, case.scan.voxels
    depth_mm = Reading(case, LesionRequest(case.box)).depth_mm(grid)
    middle = replace(case.box, size_mm=tuple(0.5 * side for side in case.box.size_mm)).mask(grid)
    return bool(voxels[middle & (depth_mm < -3)].max(initial=0) > 1.2 * voxels[depth_mm > 0].max())


def _plain_nodes(case: Case) -> list[Ellipsoid]:
    """Return the neighbours that are small, stand out, lie well within the scan and overlap no other."""
    grid, voxels = case.scan.grid, case.scan.voxels

    def is_plain(node: Ellipsoid) -> bool:
        others = [each for each in case.neighbours if each is not node]
        return bool(
            node.radii.max() < 20
            and grid.contains(Box(as_point(node.center[::-1]), as_point(2 * node.radii)).corners()).all()
            and all(
                np.linalg.norm(each.center - node.center) > each.radii.mean() + node.radii.mean() for each in others
            )
            and voxels[voxels_at(grid, [as_point(node.center[::-1])])][0] > 2.5 * abs(np.median(voxels[::3, ::3, ::3]))
        )

    return list(filter(is_plain, case.neighbours))


def _point_on(rng: Generator, node: Ellipsoid) -> Point:
    return as_point((node.center + rng.uniform(-0.45, 0.45, 3) * node.radii.min())[::-1])


def _with_point(request: LesionRequest, point: Point, *, on_lesion: bool) -> LesionRequest:
    if on_lesion:
        return replace(request, this_too=(*request.this_too, point))
    return replace(request, not_this=(*request.not_this, point))


def _with_rim_points(rng: Generator, reading: Reading) -> Reading:
    """Sometimes trim or widen the rim, where the uptake misleads most. Such points must not move the rest."""
    case, request = reading.case, reading.request
    if case.tumour is None or rng.random() > np.interp(case.tumour.radius_mm, [8, 16, 30], [0, 0.2, 0.4]):
        return reading
    grid, uptake = case.scan.grid, case.scan.voxels
    depth_mm, reach_mm = reading.depth_mm(grid), 3 + 0.1 * case.tumour.radius_mm
    for _ in range(rng.integers(1, 3)):
        side = -1 if rng.random() < 0.7 or not request.points else 1
        rim = (side * depth_mm > 0) & (side * depth_mm < reach_mm) & (request.box.mask(grid) if request.box else True)
        if rim.any():
            misleading = rim & (side * uptake <= np.quantile(side * uptake[rim], rng.uniform(0.02, 0.5)))
            point = as_point(grid.lps_of(rng.choice(np.argwhere(misleading))))
            request = _with_point(request, point, on_lesion=side > 0)
    return replace(reading, request=request)


def _with_neighbours(rng: Generator, reading: Reading) -> Reading:
    """Sometimes say "this too" or "not this" of a neighbour, or exclude it."""
    case, request = reading.case, reading.request
    near = [each for each in case.neighbours if case.box.grown(10).contains(each.center[::-1])]
    if case.tumour is None or not near:
        return reading
    neighbour = near[rng.integers(len(near))]
    point, choice = _point_on(rng, neighbour), rng.random()
    if choice < 0.15 and case.scan.grid.contains(point) and (not request.box or request.box.contains(point)):
        request = replace(request, seed=request.seed or random_click(rng, case), this_too=(point,))
        return replace(reading, request=request, also=(neighbour,))
    if choice < 0.3:
        return replace(reading, request=replace(request, not_this=(point,)))
    if choice < 0.35:
        excluded = Box(as_point(neighbour.center[::-1]), as_point(2 * neighbour.radii), tuple(neighbour.axes[:, ::-1]))
        return replace(reading, request=replace(request, excluded=(excluded,)))
    return reading
