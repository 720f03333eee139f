"""All that has been marked on one scan. Each PET in the scene has its own findings."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from petseg.base import units
from petseg.base.box import Point, as_point
from petseg.base.errors import Flag, InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.volume import Volume
from petseg.lesion.findings import UNREVIEWED, Findings
from petseg.lesion.result import Lesion
from petseg.measures.reference import LABELS
from petseg.workflows.lesions.findings import gather_findings
from petseg.workflows.lesions.segmenting import segment_request
from petseg.workflows.organs.references import placed_references
from PETSegLib.logic.lesion.accepted import AcceptedLesions
from PETSegLib.logic.memo import Memo
from PETSegLib.logic.scans import ScanNode, StateKind
from PETSegLib.logic.state import State
from PETSegLib.logic.waiting import cancellable, for_each
from PETSegLib.mrml import dicom
from PETSegLib.mrml.transforms import Node, to_world, transform_to_world
from PETSegLib.mrml.volumes import AIR_BELOW_HU, keep_slice_order, volume_of

FINDINGS = StateKind("PETSeg.Read", "pet", "PETSeg findings")
_AUTOMATIC = "automatic_reference"


def _with_maps(scan: Volume, lesion: Lesion) -> Lesion:
    """Run a lesion's method again for its maps. They are left out if they would not show how this contour came."""
    with suppress(InputError):
        if lesion.found and not (lesion.edited or lesion.imported):
            again = segment_request(scan, lesion.request)
            if again.contour.window == lesion.contour.window and (again.contour.voxels == lesion.contour.voxels).all():
                return replace(
                    lesion, levels=again.levels, chain_contour=again.chain_contour, confidence=again.confidence
                )
    return lesion


class SceneFindings:
    """Points are stored as voxel indices, so they stay in place when a transform is hardened."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.lesions = AcceptedLesions(self.state)
        self._findings: dict[bool, Memo[Findings]] = {False: Memo(), True: Memo()}

    @property
    def pet(self) -> Node:
        return self.state.reference("pet")

    @property
    def scan(self) -> Volume:
        to_world(self.pet)  # Refuses a non-linear transform, under which no box or click could be placed.
        return ScanNode(self.pet).volume

    @property
    def ct(self) -> Volume | None:
        """The CT that the PET is fused on, placed in the PET's own LPS as the views show it."""
        node = self.state.reference("ct")
        if node is None or not node.GetImageData() or node.GetImageData().GetScalarRange()[0] > AIR_BELOW_HU:
            return None
        ct = volume_of(node)
        try:
            onto_pet = np.linalg.solve(to_world(self.pet), transform_to_world(dicom.user_transform(node)))
        except InputError:  # It is warped, so the report does without it.
            return None
        return replace(ct, grid=ct.grid.transformed(onto_pet), unit=units.HU)

    def findings(self, *, with_references: bool = True) -> Findings:
        """Return the lesions as they now stand, with no voxel counted twice: one object, until they change."""
        lesions = list(self.lesions.measured().values())
        centers = self.reference_centers if with_references else {}
        image, flags = ScanNode(self.pet).image_file, self._flags
        dismissed = self._dismissed if centers else []  # They bear only on the Deauville score.
        level = self._search_level
        return self._findings[bool(centers)].get(
            (ScanNode(self.pet).version, lesions, centers, image, flags, level, dismissed),
            lambda: gather_findings(
                self.scan, lesions, centers, image=image, flags=flags, level=level, dismissed=dismissed
            ),
        )

    def findings_with_maps(self, progress: Progress = no_progress) -> Findings:
        """Add the level map, the confidence map and the chain's contour, which are too large to keep in the scene."""
        scan, lesions = self.scan, list(self.lesions.measured().values())
        mapped = for_each(partial(_with_maps, scan), lesions, progress, "Making the maps")
        image, centers, level = ScanNode(self.pet).image_file, self.reference_centers, self._search_level
        return gather_findings(
            scan, mapped, centers, image=image, flags=self._flags, level=level, dismissed=self._dismissed
        )

    @property
    def _search_level(self) -> float | None:
        return (self.state.get("search") or {}).get("level")

    @property
    def _dismissed(self) -> list[Point]:
        """The hottest point of each candidate that the reader has discarded."""
        indices = (self.state.get("search") or {}).get("dismissed", ())
        return [as_point(self.scan.grid.lps_of(index)) for index in indices]

    @property
    def _flags(self) -> list[Flag]:
        flags = [UNREVIEWED] if set(self.state.get("unreviewed", ())) & set(self.lesions.ids) else []
        notes = self.state.get("placed_automatically", {})
        return flags + [Flag(_AUTOMATIC, notes[kind]) for kind in self._reference_indices() if kind in notes]

    def set_reviewed(self, segment_ids: Sequence[str], is_reviewed: bool) -> None:
        """The findings are flagged while they hold a lesion that was accepted unseen."""
        others = set(self.state.get("unreviewed", ())) - set(segment_ids)
        self.state.set("unreviewed", sorted(others if is_reviewed else others | set(segment_ids)))

    @property
    def reference_centers(self) -> dict[str, Point]:
        grid = self.scan.grid
        return {kind: as_point(grid.lps_of(index)) for kind, index in self._reference_indices().items()}

    def _reference_indices(self) -> dict[str, list[float]]:
        """They mean nothing once the scan has been cropped or resampled in place."""
        fits = tuple(self.state.get("references_shape", ())) == self.scan.grid.shape
        return self.state.get("references", {}) if fits else {}

    def place_references(self, centers: Mapping[str, Point]) -> None:
        """Centre the "liver" or the "blood_pool" region on a point in the scan's LPS."""
        scan = self.scan
        gather_findings(scan, list(self.lesions.measured().values()), centers)  # Refuses a bad place.
        indices = {kind: scan.grid.index_of(center).tolist() for kind, center in centers.items()}
        self.state.set("references", self._reference_indices() | indices)
        self.state.set("references_shape", scan.grid.shape)
        notes = self.state.get("placed_automatically", {})
        self.state.set("placed_automatically", {kind: note for kind, note in notes.items() if kind not in centers})
        keep_slice_order(self.pet)

    def place_missing_references(self, progress: Progress = no_progress) -> bool:
        """Place with no click the regions that have no place yet, and tell whether any was placed."""
        missing = [kind for kind in LABELS if kind not in self.reference_centers]
        place = partial(placed_references, self.scan, list(self.lesions.measured().values()), self.ct, missing)
        centers, flags = cancellable(lambda _: place(), progress, "Naming organs")
        if centers:
            self.place_references(centers)
            notes = zip(centers, (flag.message for flag in flags if flag.code == _AUTOMATIC), strict=True)
            self.state.set("placed_automatically", self.state.get("placed_automatically") | dict(notes))
        return bool(centers)

    def clear_references(self) -> None:
        self.state.set("references", None)
