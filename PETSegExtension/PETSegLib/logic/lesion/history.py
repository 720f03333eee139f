"""Undo for a segmentation. A step holds only the segments that it touches, so edits to others survive it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import slicer

from petseg.base.block import Block
from petseg.base.errors import InputError
from petseg.base.volume import Volume
from PETSegLib.logic.lesion.record import RECORD_TAG
from PETSegLib.mrml import segments
from PETSegLib.mrml.transforms import Node


@dataclass(frozen=True, eq=False)
class _Snapshot:
    metadata: Node
    mask: Volume | None
    next_id: str


@dataclass(frozen=True, eq=False)
class _Step:
    action: str
    before: dict[str, _Snapshot | None]
    after: dict[str, _Snapshot | None]


class History:
    def __init__(self) -> None:
        self._subject: tuple | None = None
        self._steps: list[_Step] = []

    @contextmanager
    def step(self, action: str, node: Node, segment_ids: Sequence[str]) -> Iterator[None]:
        """Remember these segments, which need not exist yet, as they are before the block."""
        before = {segment_id: _snapshot(node, segment_id) for segment_id in segment_ids}
        yield
        if _subject(node) != self._subject:
            self._subject, self._steps = _subject(node), []
        self._steps.append(_Step(action, before, {each: _snapshot(node, each) for each in segment_ids}))

    def last_action(self, node: Node | None) -> str:
        return self._steps[-1].action if self._steps and node and _subject(node) == self._subject else ""

    def undo(self, node: Node) -> None:
        if not self.last_action(node):
            raise InputError("There is nothing to undo.")
        step = self._steps[-1]
        present = {segment_id: _snapshot(node, segment_id) for segment_id in step.after}
        for segment_id, left in step.after.items():
            if (now := present[segment_id]) and not (left and _same_mask(now.mask, left.mask)):
                raise InputError(f"{now.metadata.GetName()} has since been edited by hand, and Undo would lose that.")
        for segment_id, before in self._steps.pop().before.items():
            left, now = step.after[segment_id], present[segment_id]
            if now:
                node.RemoveSegment(segment_id)
            if before and left and now:
                _restore(node, segment_id, _taken_back(before, left, now))
            elif before and not left:
                _restore(node, segment_id, before)


def _subject(node: Node) -> tuple:
    """Once a transform is hardened, earlier steps would put their masks back in the wrong place."""
    return node, segments.geometry_of(node)


def _snapshot(node: Node, segment_id: str) -> _Snapshot | None:
    ids = segments.segment_ids(node)
    if segment_id not in ids:
        return None
    metadata = slicer.vtkSegment()
    metadata.DeepCopyMetadata(segments.segment_of(node, segment_id))
    metadata.SetLabelValue(1)
    return _Snapshot(metadata, segments.stored_mask(node, segment_id, node), dict(pairwise(ids)).get(segment_id, ""))


def _taken_back(before: _Snapshot, left: _Snapshot, now: _Snapshot) -> _Snapshot:
    """Return a segment as it was before a step, but with any name, colour or term that it was given since."""
    now.metadata.SetTag(RECORD_TAG, segments.tag_of(before.metadata, RECORD_TAG))
    if now.metadata.GetName() == left.metadata.GetName():
        now.metadata.SetName(before.metadata.GetName())
    return replace(now, mask=before.mask)


def _same_mask(one: Volume | None, other: Volume | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.grid.matches(other.grid) and np.array_equal(one.voxels, other.voxels)


def _restore(node: Node, segment_id: str, snapshot: _Snapshot) -> None:
    next_id = snapshot.next_id if snapshot.next_id in segments.segment_ids(node) else ""
    segments.insert_segment(node, snapshot.metadata, segment_id, next_id)
    if snapshot.mask:
        segments.write_segment(node, segment_id, Block.of(snapshot.mask.voxels, snapshot.mask.grid), node)
