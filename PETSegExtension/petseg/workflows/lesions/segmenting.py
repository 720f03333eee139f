"""From a scan and the reader's marks to a lesion, and edits to it by hand."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import ndimage

from petseg.base.block import Block
from petseg.base.box import Box
from petseg.base.errors import Flag, InputError
from petseg.base.grid import Window
from petseg.base.volume import Volume
from petseg.lesion.framing import box_holding, check_marks, cut_patch, extent_flags
from petseg.lesion.merging import merge_lesions, remeasured
from petseg.lesion.patch import BOX_MARGIN_MM, Delineation, Patch
from petseg.lesion.refine.auto import segment_auto
from petseg.lesion.refine.left_out import is_plainly_framed
from petseg.lesion.refine.looks import look_at
from petseg.lesion.regions import hottest_in, voxels_at
from petseg.lesion.registry import segment_patch
from petseg.lesion.request import LesionRequest
from petseg.lesion.result import BY_HAND, NO_LESION, Lesion
from petseg.lesion.settings import METHODS, PRESETS, Settings
from petseg.lesion.whole_candidate import candidate_region, lesions_of_candidate, organ_picked, other_organs
from petseg.measures.uptake import measure_uptake
from petseg.organs.labels import NormalOrgan
from petseg.workflows.organs.naming import name_organs

_LARGEST_ML = 10_000  # Twice the largest tumours that are scanned, and a seventh of a body.
_TINY_ML = 1.4  # A ball of 7 mm radius, which is how far a point reaches.


def segment_lesion(volume: Volume, box: Box, method: str = "auto", **parameters: Any) -> Lesion:
    """Segment and measure the lesion that a box frames.

    Parameters
    ----------
    volume : the PET scan, in any unit and orientation.
    box : in LPS millimetres. The part outside the scan is ignored.
    method : a key of `petseg.lesion.settings.METHODS`.
    parameters : fields of `petseg.Settings`, such as `fuzzy_levels=3`.

    Returns
    -------
    The lesion. Read its `flags`; `found` is False if the box holds none.
    """
    return segment_request(volume, LesionRequest(box, Settings(method, **parameters)))


def segment_request(volume: Volume, request: LesionRequest) -> Lesion:
    """Segment and measure the one lesion that a request marks by a box, by points or by both.

    With `auto`, the contour holds every point on the lesion and no "not this" point. An accepted candidate gives one
    lesion, even if it is a cluster.

    Parameters
    ----------
    volume
        The PET scan.
    request
        A `LesionRequest` of your own, or one from `request_at`, `accept_candidate` or `with_point`.

    Returns
    -------
    The lesion. If the marks hold none, its `found` is False.
    """
    parts = segment_parts(volume, request)
    return parts[0] if len(parts) == 1 else replace(merge_lesions(volume, parts), request=request, regrouped=False)


def segment_parts(volume: Volume, request: LesionRequest) -> list[Lesion]:
    """Return the lesions of an accepted candidate, parted at their valleys, or the one lesion of any other request."""
    check_marks(volume, request)
    if request.level is not None and (organ := organ_picked(request, name_organs(volume).labels)):
        return [_whole_organ(volume, request, NormalOrgan(organ))]
    if request.settings.method != "auto":
        return [_by_other_method(volume, request)]
    if request.level is None:
        return [_by_network(volume, request)]
    parts = lesions_of_candidate(volume, request, name_organs(volume).labels, partial(_by_network, volume))
    return parts if len(parts) > 1 else [replace(parts[0], request=request, regrouped=False)]


def framed(volume: Volume, request: LesionRequest) -> LesionRequest:
    """Return the request with a box that holds its points.

    If it had none, `auto` finds how far the lesion reaches, and the seed moves to that lesion's hottest voxel, from
    which a threshold is taken.
    """
    if request.box:
        return replace(request, box=box_holding(request.box, request.points))
    check_marks(volume, request)
    lesion = _by_network(volume, replace(request, settings=Settings(), confirmed=True))
    box = lesion.box
    if request.level is None and not request.this_too:
        request = replace(request, seed=hottest_in(volume, lesion.contour))
    if request.level is not None and (region := _candidate_region(volume, request)).voxels.size:
        box = Box.around(np.vstack([box.corners(), Box.around(region.points_lps(), BOX_MARGIN_MM).corners()]), 0)
    return replace(request, box=box)


def _by_network(volume: Volume, request: LesionRequest) -> Lesion:
    if request.box:
        marks = replace(request, box=(box := box_holding(request.box, request.points)))
        patch, window, flags = cut_patch(volume, box, request.excluded)
        looks = look_at(volume.upright(), marks)
    else:
        marks, looks = request, look_at(volume.upright(), request)
        patch, window, flags = cut_patch(volume, looks.box, request.excluded)
    answer = segment_auto(patch, marks, looks)
    if _trims_only_the_rim(volume, request, np.count_nonzero(answer.contour) * volume.grid.voxel_ml):
        # A "not this" point reaches across the whole of a tiny lesion, so here it takes just its own voxel.
        inside = patch.inside.copy()
        inside[voxels_at(patch.volume.grid, marks.not_this)] = False
        patch, marks = replace(patch, inside=inside), replace(marks, not_this=())
        answer = segment_auto(patch, marks, look_at(volume.upright(), marks))
    assert answer.confidence is not None
    if answer.left_out and not answer.contour.any() and is_plainly_framed(patch, answer.confidence):
        # The box dwarfs the lesion, or cuts it short.
        marks = replace(marks, seed=answer.left_out[0].hottest_lps)
        answer = segment_auto(patch, marks, look_at(volume.upright(), marks))
    return _measured(volume, request, patch, window, flags, answer)


def _trims_only_the_rim(volume: Volume, request: LesionRequest, left_ml: float) -> bool:
    """Tell whether "not this" points that leave `left_ml` of a boxed lesion spare its inner and hottest voxels."""
    if request.points or not request.not_this or left_ml > _TINY_ML:
        return False
    contour = _by_network(volume, replace(request, not_this=())).contour
    if not contour.voxels.any() or (left_ml and contour.volume_ml > _TINY_ML):
        return False
    core = ndimage.binary_erosion(contour.voxels)
    core[voxels_at(contour.own_grid, [hottest_in(volume, contour)])] = True
    return not core[voxels_at(contour.own_grid, request.not_this)].any()


def _by_other_method(volume: Volume, request: LesionRequest) -> Lesion:
    marks = framed(volume, request)
    assert marks.box
    patch, window, flags = cut_patch(volume, marks.box, request.excluded)
    if request.level is not None:
        upright = volume.grid.crop(window).upright
        barred = upright.apply(other_organs(request, name_organs(volume).labels).on(window))
        if request.settings == PRESETS["lymphoma"]:  # There each part of a connected region is a lesion of its own.
            own = upright.apply(_candidate_region(volume, request).on(window))
            barred = barred | ((patch.volume.voxels >= request.level) & ~own)
        patch = replace(patch, inside=patch.inside & ~barred)
    return _measured(volume, request, patch, window, flags, segment_patch(patch, marks))


def _candidate_region(volume: Volume, request: LesionRequest) -> Block:
    return candidate_region(volume, request, name_organs(volume).labels)


def _whole_organ(volume: Volume, request: LesionRequest, organ: NormalOrgan) -> Lesion:
    """Count what was set aside just as it was shown. No method is made to outline an organ, or two kidneys."""
    region, rule = _candidate_region(volume, request), f"uptake from {request.level:.3g} that was named {organ.text}"
    if not region.voxels.any():
        raise InputError(f"No uptake of the {organ.text} is left to count at a level of {request.level:g}.")
    box, uptake = Box.around(region.points_lps(), BOX_MARGIN_MM), measure_uptake(volume, region, region)
    named = replace(request, name=request.name or organ.text)
    return Lesion(named, box, region, region, uptake, volume.unit, volume.source, rule, rule)


def _measured(
    volume: Volume, request: LesionRequest, patch: Patch, window: Window, flags: tuple[Flag, ...], answer: Delineation
) -> Lesion:
    upright = volume.grid.crop(window).upright

    def on_scan(voxels: np.ndarray) -> Block:
        return Block(upright.undo(voxels), window, volume.grid).trimmed()

    def if_given(voxels: np.ndarray | None) -> Block | None:
        return None if voxels is None else on_scan(voxels)

    contour, metabolic = on_scan(answer.contour), on_scan(answer.metabolic)
    if contour.volume_ml > _LARGEST_ML:
        raise InputError(
            f"The contour would be {contour.volume_ml / 1000:.0f} litres, so it is the body and not a lesion. "
            "Draw a smaller box, or check the method's level and the image's unit and voxel size."
        )
    found = contour.voxels.any()
    return Lesion(
        request,
        patch.box,
        contour,
        metabolic,
        measure_uptake(volume, contour, metabolic) if found else None,
        volume.unit,
        volume.source,
        answer.contour_rule,
        answer.metabolic_rule,
        (*(extent_flags(contour, patch.box) if found else [NO_LESION]), *flags, *answer.flags),
        answer.learned_prior,
        levels=if_given(answer.levels),
        chain_contour=if_given(answer.chain_contour),
        confidence=if_given(answer.confidence),
        left_out=tuple(replace(spot, region=on_scan(spot.region.full() > 0)) for spot in answer.left_out),
        unconfirmed=if_given(answer.unconfirmed),
    )


def with_contour(volume: Volume, lesion: Lesion, contour: Block) -> Lesion:
    """Return a method's lesion measured again with a contour that was edited by hand.

    Added voxels join the metabolic region if they are as hot as its coolest voxel, or if the method drew one region.
    """
    contour = contour.like(contour.voxels > 0).trimmed()
    window = contour.window
    if window == lesion.contour.window and np.array_equal(contour.voxels, lesion.contour.voxels):
        return lesion
    avid = volume.voxels[lesion.metabolic.window][lesion.metabolic.voxels]
    coolest = avid.min() if avid.size and lesion.contour_rule != lesion.metabolic_rule else -np.inf
    values = volume.voxels[window]
    added = ~lesion.contour.on(window) & np.isfinite(values) & (values >= coolest)
    metabolic = contour.like(contour.voxels & (lesion.metabolic.on(window) | added))
    return replace(remeasured(volume, lesion, contour, metabolic), edited=True)


def drawn_lesion(volume: Volume, contour: Block, name: str = "") -> Lesion:
    """Return a region that was painted from nothing as a lesion, all of which counts as metabolic."""
    contour = contour.like(contour.voxels > 0).trimmed()
    box = Box.around(contour.own_grid.corners_lps(), BOX_MARGIN_MM)
    request = LesionRequest(box, name=name)
    blank = contour.like(np.zeros_like(contour.voxels)).trimmed()
    nothing = Lesion(request, box, blank, blank, None, volume.unit, volume.source, BY_HAND, BY_HAND, (NO_LESION,))
    return with_contour(volume, nothing, contour)


def restored(volume: Volume, stored: dict[str, Any], contour: Block, metabolic: Block) -> Lesion:
    """Return a lesion from its `to_dict` and its regions, without running its method again."""
    lesion = Lesion.from_dict(stored, contour, metabolic, None, volume.unit, volume.source)
    return remeasured(volume, lesion, contour, metabolic)


def side_by_side(
    volume: Volume, request: LesionRequest, methods: Iterable[str] = METHODS
) -> dict[str, Lesion | InputError]:
    """Run several methods on one box. A method that cannot run, such as SUV 4 on counts, gives its refusal."""
    results: dict[str, Lesion | InputError] = {}
    boxed = cache(partial(framed, volume, request))
    for method in methods:
        try:
            marks = request if method == "auto" else boxed()
            results[method] = segment_request(volume, replace(marks, settings=replace(request.settings, method=method)))
        except InputError as refusal:
            results[method] = refusal
    return results
