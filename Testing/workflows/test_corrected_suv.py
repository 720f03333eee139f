"""A result of 0.2.0 whose scan now reads in another SUV, since its series' time was too early."""

from dataclasses import replace

import pytest

import petseg
from old_results import REQUEST, stored


def compared(petseg_cli, old, folder):
    done = petseg_cli("compare", old, old, "--out", folder / "response")
    assert done.status == 0, done.err
    return petseg.load_response(folder / "response")


def test_it_opens_as_stored_and_is_compared_on_the_true_scale(petseg_cli, tmp_path):
    old = stored(tmp_path, beds=3)
    assert petseg.load_findings(old).lesions[0].uptake.max == pytest.approx(7.29, abs=0.01)
    response = compared(petseg_cli, old, tmp_path)
    changes = response.changes
    assert (changes["max"].baseline, changes["tlg"].baseline / changes["mtv_ml"].baseline) == pytest.approx(
        (10, 10), 1e-3
    )
    assert (response.category, response.header.source.uptake_time_min) == ("SMD", 60)
    assert any(flag.code == "suv_corrected" and "1.37 times" in flag.message for flag in response.header.flags)


def test_where_nothing_settles_the_suv_there_is_no_category(petseg_cli, tmp_path):
    response = compared(petseg_cli, stored(tmp_path, beds=1), tmp_path)
    assert (response.category, response.header.units) == ("not assessable", "Bq/ml")
    assert {"suv_corrected", "no_suv"} <= {flag.code for flag in response.header.flags}


@pytest.mark.parametrize("requests", [(REQUEST,), ()])
def test_a_new_result_is_never_put_on_other_values(petseg_cli, tmp_path, requests):
    new = stored(tmp_path, beds=3, is_old=False, requests=requests)
    assert "values are not those" in petseg_cli("compare", new, new, "--out", tmp_path / "response").err


def test_nor_is_an_old_one_if_the_scan_has_no_uid_to_know_it_by(tmp_path):
    old, scan = petseg.load_findings(stored(tmp_path, beds=3)), petseg.read_volume(tmp_path / "pet")
    with pytest.raises(petseg.InputError, match="values are not those"):
        petseg.assess_response(old, old, baseline_scan=replace(scan, source=replace(scan.source, series_uid="")))


@pytest.mark.parametrize("typed", [{"weight_kg": 110}, {"dose_mbq": 123}])
def test_another_weight_or_dose_is_no_correction(tmp_path, typed):
    old, scan = petseg.load_findings(stored(tmp_path, beds=3)), petseg.read_volume(tmp_path / "pet", **typed)
    with pytest.raises(petseg.InputError, match="values are not those"):
        petseg.assess_response(old, old, baseline_scan=scan)
