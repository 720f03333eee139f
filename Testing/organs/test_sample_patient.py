"""The simulated patient that users practise on."""

import pytest

import petseg
from petseg.phantoms.whole_body import whole_body_pair
from scans import dice


@pytest.mark.parametrize("visit", [0, 1])
def test_accepting_all_counts_the_lesions_and_neither_brain_nor_bladder(visit):
    patient = whole_body_pair()[visit]
    candidates = petseg.find_lesions(patient.volume)
    assert {each.normal for each in candidates} == {"", "brain", "bladder"}
    assert dice(petseg.accept_all(patient.volume, candidates).labels(), patient.truth) > 0.9
