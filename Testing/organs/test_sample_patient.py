"""The simulated patient that users practise on."""

import pytest

import petseg
from benchmarks.organ_accuracy import with_ball
from petseg.phantoms.whole_body import whole_body_pair
from scans import dice


@pytest.mark.parametrize("visit", [0, 1])
def test_accepting_all_counts_the_lesions_and_neither_brain_nor_bladder(visit):
    patient = whole_body_pair()[visit]
    candidates = petseg.find_lesions(patient.volume)
    assert {each.normal for each in candidates} == {"", "brain", "bladder"}
    assert dice(petseg.accept_all(patient.volume, candidates).labels(), patient.truth) > 0.9


@pytest.mark.parametrize("center", [(82, 5, 445), (0, 95, 445), (0, -88, 440)])
def test_a_tumour_of_the_skull_is_not_taken_for_the_brain(center):
    scan = whole_body_pair()[0].volume
    changed, ball = with_ball(scan, center, 30, 8)
    assert (petseg.name_organs(changed).labels.full()[ball & (scan.voxels < 4)] > 0).mean() < 0.2


@pytest.mark.parametrize("top_mm", [425, 441, 457, 473])
def test_a_brain_is_named_up_to_the_last_slice_wherever_the_scan_ends(top_mm):
    scan = whole_body_pair()[0].volume
    z = scan.grid.axes_lps()[0]
    cut = scan.crop((slice(0, int((z < top_mm).sum())), *(slice(0, side) for side in scan.grid.shape[1:])))
    last = petseg.name_organs(cut).labels.full()[-4:]
    assert (last[cut.voxels[-4:] >= 4] == petseg.NormalOrgan.BRAIN).mean() > 0.95
