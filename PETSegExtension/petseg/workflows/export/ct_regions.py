"""Where a CT shows air, bone and what lies outside the body. Only the slices near a structure are read."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from petseg.base import units
from petseg.base.block import Block, bounding_window
from petseg.base.grid import Grid, Window
from petseg.base.resampling import clipped
from petseg.dicom.folder import quiet_pydicom
from petseg.dicom.pixels import read_pixels
from petseg.dicom.reference import Reference, ReferenceSeries
from petseg.dicom.stack import Stack

AIR_HU = -800
_SKIN_HU = -500  # Half way from air to tissue, which is where a blurred surface lies.
_WALL_HU = -700  # Blur lowers the thin wall between the trachea and a lung about this far.
_BONE_HU = 200  # Above soft tissue and enhancing tumour.
_LUNG_HU = -950  # Lung holds tissue and is denser than this. The gas in an airway or the bowel is not.
_FOAM_HU = -900  # The foam of a cushion or couch is lighter than this.
_SHEET_MM = 3.0  # A mask's shell and a couch's skin are thinner than this, and the body is not.
_AIRWAY_RADIUS_MM = 12.0  # A ball of this radius fits in a lung, but not in a bronchus.
_EMPHYSEMA_ML = 300.0  # A pocket as light as air counts as lung from this size on.
_LUNG_EDGE_MM = 40.0  # How far the thin edges of a lung reach from its thick part.
_MARROW_MM2 = 1500.0  # The section of a vertebral body. The skull and the pelvis enclose more.
_COARSE_MM, _SLAB_MM, _CONTEXT_MM = 4.0, 96.0, 48.0
_THICK_LUNG_MM = _AIRWAY_RADIUS_MM + 2 * _COARSE_MM  # From a lung's core to its surface, with room for rounding.


def ct_regions(reference: Reference) -> "CtRegions | None":
    """Return the regions of a reference, or None if it is not a CT."""
    if isinstance(reference, ReferenceSeries):
        is_ct = reference.source.modality == "CT"
    elif reference.unit == units.UNKNOWN:  # A CT in a file is known by its air, and by its narrow range.
        sample = reference.voxels[::2, ::2, ::2]
        is_ct = bool(((sample > -1100) & (sample < AIR_HU)).any() and np.mean(sample > 4000) < 0.001)
    else:
        is_ct = reference.unit == units.HU
    return CtRegions(reference) if is_ct else None


class CtRegions:
    """Slices are read and classified on first use. Work is slice by slice, since in 3D the airway joins the lungs."""

    def __init__(self, ct: Reference) -> None:
        self._ct = ct if isinstance(ct, ReferenceSeries) else ct.upright()
        self._spacing_mm = self._ct.grid.spacing_mm
        self._strides = np.maximum(np.rint(_COARSE_MM / self._spacing_mm), 1).astype(int)
        self._hu: dict[int, np.ndarray] = {}
        self._opens: dict[int, np.ndarray] = {}
        self._lungs: dict[int, np.ndarray] = {}
        self._lung_distances: dict[int, tuple[int, np.ndarray]] = {}

    def part_of(self, mask: Block, region: str) -> Block:
        """Return the part of a mask that is "air", "bone", or outside the "body"."""
        inside = clipped(mask)
        if not inside.voxels.size:
            return inside
        is_turned = not isinstance(self._ct, ReferenceSeries)
        own = inside.own_grid.upright.grid if is_turned else inside.own_grid
        voxels = inside.own_grid.upright.apply(inside.voxels) if is_turned else inside.voxels
        corner = np.rint(self._ct.grid.index_of(own.origin_lps)).astype(int).tolist()
        in_plane = tuple(slice(start, start + size) for start, size in zip(corner[1:], own.shape[1:], strict=True))
        touched = np.flatnonzero(voxels.any(axis=(1, 2)))
        found = np.zeros(own.shape, bool)
        for index, hu in zip(touched, self._slices((touched + corner[0]).tolist()), strict=True):
            if region == "bone":
                found[index] = voxels[index] & self._bone(hu)[in_plane]
            elif (hu[in_plane][voxels[index]] < _SKIN_HU).any():
                k = int(index) + corner[0]
                found[index] = voxels[index] & (hu < AIR_HU if region == "air" else self._open(k))[in_plane]
                if found[index].any():  # Finding the lung takes the slices far round this one.
                    found[index] &= ~self._lung(k)[in_plane]
        return inside.like(inside.own_grid.upright.undo(found) if is_turned else found)

    def _slices(self, planes: Sequence[int]) -> list[np.ndarray]:
        if not isinstance(ct := self._ct, ReferenceSeries):
            return [ct.voxels[k] for k in planes]
        if unread := [k for k in planes if k not in self._hu]:
            grid = Grid((len(unread), *ct.grid.shape[1:]), ct.grid.ijk_to_lps)
            stack = Stack([[ct.slices[ct.slice_of_plane[k]] for k in unread]], grid, np.arange(len(unread)))
            with quiet_pydicom():
                values = read_pixels(stack, np.ones(len(unread)))[0]
            self._hu.update(zip(unread, values.clip(-1024, 3071, out=values).astype(np.int16), strict=True))
        return [self._hu[k] for k in planes]

    def _bone(self, hu: np.ndarray) -> np.ndarray:
        """Return what is dense, with the marrow that it encloses."""
        labels, _ = ndimage.label(hu < _BONE_HU)
        is_marrow = np.bincount(labels.ravel()) * self._spacing_mm[1:].prod() < _MARROW_MM2
        return (labels == 0) | ((is_marrow & ~_reaches_edge(labels))[labels] & (hu > _SKIN_HU))

    def _open(self, k: int) -> np.ndarray:
        """Return what the body does not enclose."""
        if k not in self._opens:
            [hu] = self._slices([k])
            tissue = hu > _SKIN_HU
            size = np.rint(_SHEET_MM / self._spacing_mm[1:]).astype(int) | 1
            self._opens[k] = ~_filled(tissue & _spread(~_spread(~tissue, size), size + 2))
        return self._opens[k]

    def _lung(self, k: int) -> np.ndarray:
        if k not in self._lungs:
            self._lungs[k] = self._find_lung(k)
        return self._lungs[k]

    def _find_lung(self, k: int) -> np.ndarray:
        """Return the pockets that hold a lung's thick part, or that lie near it and are as dense as lung."""
        [hu], coarse = self._slices([k]), self._distance_from_lung(k)
        if coarse.min() > _LUNG_EDGE_MM:
            return np.zeros(hu.shape, bool)
        rows, columns = (np.arange(size) // stride for size, stride in zip(hu.shape, self._strides[1:], strict=True))

        def within(distance_mm: float) -> np.ndarray:
            return (coarse < distance_mm)[:, columns][rows]

        thick = within(_AIRWAY_RADIUS_MM / 2)
        pockets, is_thick, is_dense = _pockets(hu, _SKIN_HU, thick)
        is_near = _occurs(pockets, pockets[within(_LUNG_EDGE_MM)])
        lung = np.where(_reaches_edge(pockets), is_thick & is_dense, is_thick | (is_dense & is_near)).take(pockets)
        walled, is_thick, is_dense = _pockets(np.where(lung, hu, 0), _WALL_HU, thick)
        lung &= (walled == 0) | (is_thick | is_dense).take(walled)
        # A lung that the field of view cuts open may join the air outside, and is then known by its thick part alone.
        return _filled(lung) | (self._open(k) & within(_THICK_LUNG_MM))

    def _distance_from_lung(self, k: int) -> np.ndarray:
        """Return, on a slice's coarse voxels, the distance in millimetres to the core of a lung."""
        stride, step_mm = self._strides[0], self._spacing_mm[0] * self._strides[0]
        depth, context = math.ceil(_SLAB_MM / step_mm), math.ceil(_CONTEXT_MM / step_mm)
        if (slab := k // stride // depth) not in self._lung_distances:
            first = max(slab * depth - context, 0)
            planes = range(self._ct.grid.shape[0])[first * stride : ((slab + 1) * depth + context) * stride : stride]
            shrunk = [_shrunk(hu, *self._strides[1:]) for hu in self._slices(planes)]
            self._lung_distances[slab] = first, _core_distances(np.array(shrunk), self._spacing_mm * self._strides)
        first, distances = self._lung_distances[slab]
        return distances[k // stride - first]


def _pockets(hu: np.ndarray, level_hu: int, thick: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Label a slice's light pockets, and tell of each whether it reaches `thick` and whether it is as dense as lung."""
    pockets, last = ndimage.label(hu <= level_hu)
    gas, light = (np.bincount(pockets[hu < each], minlength=last + 1) for each in (_LUNG_HU, AIR_HU))
    is_dense = 2 * gas <= light
    is_dense[0] = False
    return pockets, _occurs(pockets, pockets[thick]), is_dense


def _occurs(labels: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Tell for each label of a slice whether it is among some of the slice's values. Label 0 never counts."""
    occurs = np.zeros(labels.max() + 1, bool)
    occurs[among] = True
    occurs[0] = False
    return occurs


def _shrunk(hu: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Return the means of a slice's blocks of so many rows and columns."""
    narrow = ndimage.uniform_filter1d(hu, columns, output=np.float32)[:, ::columns]
    return ndimage.uniform_filter1d(narrow, rows, axis=0)[::rows]


def _core_distances(hu: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Return each voxel's distance from a lung's core, which lies deeper in it than any point lies in an airway.

    Beyond the lung's thick part, the distance is infinite unless lung leads there.
    """
    light = hu < _SKIN_HU
    for plane, values in zip(light, hu, strict=True):
        pockets, _ = ndimage.label(plane)
        plane &= ~_reaches_edge(pockets)[pockets] | (values > _FOAM_HU)
        plane |= _filled(plane)  # Vessels and tumours belong to the lung round them.
    depths, near = np.zeros(hu.shape), _window_round(light, 1)
    depths[near] = ndimage.distance_transform_edt(light[near], spacing_mm)
    cores, count = ndimage.label(depths > _AIRWAY_RADIUS_MM)
    is_lung = np.zeros(count + 1, bool)
    for label, box in enumerate(ndimage.find_objects(cores), 1):
        values = hu[box][cores[box] == label]
        is_dense = 2 * np.count_nonzero(values < _LUNG_HU) < np.count_nonzero(values < _SKIN_HU)
        is_lung[label] = is_dense or values.size * spacing_mm.prod() / 1000 > _EMPHYSEMA_ML
    distances = np.full(hu.shape, np.inf)
    if is_lung.any():
        steps, lung = math.ceil(_LUNG_EDGE_MM / spacing_mm.min()), is_lung[cores]
        near = _window_round(lung, steps)
        straight = ndimage.distance_transform_edt(~lung[near], spacing_mm)
        is_joined = ndimage.binary_dilation(lung[near], iterations=steps, mask=light[near])
        distances[near] = np.where(is_joined | (straight < _THICK_LUNG_MM), straight, np.inf)
    return distances


def _window_round(mask: np.ndarray, steps: int) -> Window:
    return tuple(slice(max(part.start - steps, 0), part.stop + steps) for part in bounding_window(mask))


def _spread(mask: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Dilate a slice by a rectangle of odd sides, many times faster than SciPy's `maximum_filter`."""
    mask = mask.copy()
    for view, side in zip((mask, mask.T), size, strict=True):
        for _ in range(side // 2):
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    return mask


def _filled(mask: np.ndarray) -> np.ndarray:
    """Fill a slice's holes, many times faster than SciPy's `binary_fill_holes`."""
    labels, _ = ndimage.label(~mask)
    return ~_reaches_edge(labels).take(labels)


def _reaches_edge(labels: np.ndarray) -> np.ndarray:
    """Tell for each label of a slice whether it touches the slice's edge. Label 0 never counts."""
    return _occurs(labels, np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))
