"""Flow in simulated hearts, and the scans that get none."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from petseg import Axis, InputError, analyse_dynamic, flow_reserve, read_dynamic, read_heart_mask
from petseg.flow.fitting import METHOD_SD
from petseg.flow.model import Model, Timing
from petseg.flow.movement import unmoved
from petseg.flow.settings import SEGMENT_KEYS, is_water
from petseg.phantoms.dynamic import FRAME_DURATIONS_S
from petseg.phantoms.perfusion import Defect, perfusion_study
from scans import storages, stored_as

study = cache(perfusion_study)


def analysed(heart, axis=None, mask=None, **changes):
    return analyse_dynamic(replace(heart.frames, **changes), mask or heart.heart, same_frame=True, axis=axis)


@cache
def plain():
    return analysed(study(2, 2.0))


def segments(flow):
    return np.array([flow.regions[key].flow_ml_min_g for key in SEGMENT_KEYS])


def codes(result):
    return [flag.code for flag in result.flags]


def moved(mask, *shift_lps):
    matrix = np.eye(4)
    matrix[:3, 3] = shift_lps
    return replace(mask, grid=mask.grid.transformed(matrix))


@settings(max_examples=10)
@given(st.floats(0.3, 5), st.floats(0.3, 0.9), st.floats(0, 0.4), st.floats(0, 0.3))
def test_the_fit_returns_what_went_into_the_differential_equation(flow, tissue, left, right):
    def bolus(t, delay):
        return (np.maximum(t - delay, 0) / 5) ** 3 * np.exp(-np.maximum(t - delay, 0) / 5)

    def slopes(t, y):
        return [flow / 60 * (bolus(t, 12) - y[0] / 0.91), y[0], bolus(t, 5), bolus(t, 12)]

    edges = np.r_[0, np.cumsum(FRAME_DURATIONS_S)]
    totals = solve_ivp(slopes, (0, edges[-1]), np.zeros(4), t_eval=edges, max_step=2, rtol=1e-6).y[1:]
    means = np.diff(totals) / FRAME_DURATIONS_S
    model = Model(Timing(edges[:-1], FRAME_DURATIONS_S), means[1:], np.sqrt(FRAME_DURATIONS_S))
    fit = model.fit(np.array([[tissue, right, left]]) @ means)
    assert (fit.flow_ml_min_g[0], fit.tissue_g_ml[0]) == pytest.approx((flow, tissue), rel=0.015)
    np.testing.assert_allclose(fit.blood_shares[0], (right, left), atol=0.005)


@pytest.mark.parametrize(("seed", "flow", "fwhm_mm"), [(31, 0.7, 8), (32, 2, 11), (33, 4, 10)])
def test_flow_and_axis_are_found(seed, flow, fwhm_mm):
    heart = study(seed, flow, fwhm_mm=fwhm_mm, noise=0.07)
    found = analysed(heart).flow
    assert found.global_ml_min_g == pytest.approx(flow, rel=0.1)
    np.testing.assert_allclose(segments(found), flow, rtol=0.3)
    np.testing.assert_allclose([found.axis.base_lps, found.axis.apex_lps], [heart.base_lps, heart.apex_lps], atol=4)
    assert found.wall.directions[1] @ heart.septal_lps > np.cos(np.radians(10))
    assert found.flags == ()


@pytest.mark.parametrize(
    ("middle_deg", "poor", "territory"),
    [(60, (1, 2, 7, 8), "LAD"), (180, (5, 6, 11, 12), "LCX"), (300, (3, 4, 9, 10), "RCA")],
)
def test_a_defect_lies_in_its_segments_and_counts_in_the_global_flow(middle_deg, poor, territory):
    heart = study(3, 3.0, defect=Defect(middle_deg), noise=0.07)
    flow = analysed(heart).flow
    assert set(np.argsort(segments(flow)[:12])[:4] + 1) == set(poor)
    assert min(("LAD", "RCA", "LCX"), key=lambda key: flow.regions[key].flow_ml_min_g) == territory
    assert flow.global_ml_min_g == pytest.approx(heart.global_ml_min_g, rel=0.1)
    assert abs(10 * flow.polar[3:6].mean(axis=0).argmin() + 5 - middle_deg) < 60


def test_a_scar_keeps_its_segments_and_is_not_given_a_high_flow():
    result = analysed(study(5, 2.5, defect=Defect(180, 140, flow_share=0.2, tissue_share=0.1), noise=0.07))
    lateral, septal = (segments(result.flow)[each] for each in ([4, 5, 10, 11], [1, 2, 7, 8]))
    assert lateral.max() < 1.25
    np.testing.assert_allclose(septal, 2.5, rtol=0.2)
    assert result.flow.regions["11"].wall_ml > 0.6 * result.flow.regions["8"].wall_ml


def test_the_stated_deviation_is_that_between_repeats():
    flows = [analysed(perfusion_study(2, 2.0, noise_seed=seed)).flow for seed in (1, 2)] + [plain().flow]
    stated = np.array([[flow.regions[key].flow_sd_ml_min_g for key in SEGMENT_KEYS] for flow in flows])
    seen = np.var([segments(flow) for flow in flows], axis=0, ddof=1)
    assert 0.65 < np.sqrt(seen.mean() / (stated**2 - (2 * METHOD_SD) ** 2).mean()) < 1.5


@settings(max_examples=2)
@given(storages)
def test_flow_follows_neither_the_unit_nor_the_storage(storage):
    turned = [stored_as(study(2, 2.0).frames.frame(index), storage) for index in range(24)]
    flow = analysed(study(2, 2.0), voxels=np.array([each.voxels for each in turned]) / 1000, grid=turned[0].grid).flow
    np.testing.assert_allclose(segments(flow), segments(plain().flow), rtol=0.03)


def test_fine_voxels_and_short_frames_give_the_same_flow():
    heart = perfusion_study(2, 2.0, noise=0.03, duration_s=np.repeat([1.0, 10, 30], [60, 6, 4]))
    assert analysed(heart).flow.global_ml_min_g == pytest.approx(2, rel=0.06)
    frames = study(2, 2.0).frames
    matrix = frames.grid.ijk_to_lps @ [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0.5, -0.25], [0, 0, 0, 1]]
    voxels = frames.voxels.repeat(2, axis=1)
    flow = analysed(
        study(2, 2.0), voxels=voxels, grid=replace(frames.grid, shape=voxels.shape[1:], ijk_to_lps=matrix)
    ).flow
    assert flow.global_ml_min_g == pytest.approx(plain().flow.global_ml_min_g, rel=0.03)
    np.testing.assert_allclose(flow.axis.apex_lps, plain().flow.axis.apex_lps, atol=1)


def test_uncorrected_frames_are_corrected_for_the_fit_alone():
    frames = study(2, 2.0).frames
    left = 0.5 ** ((frames.start_s + frames.duration_s / 2) / 122.24)
    result = analysed(study(2, 2.0), voxels=frames.voxels * left[:, None, None, None], decay_corrected=False)
    assert result.flow.global_ml_min_g == pytest.approx(plain().flow.global_ml_min_g, rel=0.01)
    assert result.curves["left ventricle"][-1] < 0.4 * plain().curves["left ventricle"][-1]


@pytest.mark.parametrize("kind", ["sudden", "creeping"])
def test_movement_is_undone(kind):
    frames = study(2, 2.0).frames
    share = frames.start_s >= 50 if kind == "sudden" else np.interp(frames.start_s, [30, 120], [0, 1])
    result = analysed(study(2, 2.0), voxels=unmoved(frames.voxels, frames.grid, -np.outer(share, (7, 0, 10))))
    assert codes(result) == ["movement_corrected"]
    np.testing.assert_allclose(result.flow.shifts_lps[17], share[17] * np.array([7, 0, 10]), atol=3)
    np.testing.assert_allclose(segments(result.flow), segments(plain().flow), rtol=0.15)


def test_a_slow_drift_does_not_raise_the_flow(shared):
    folder = shared / "data/water"
    frames, heart = read_dynamic(folder / "water_0.nii.gz"), read_heart_mask(folder / "water_0_heart.nii.gz")
    shifts = np.outer(np.interp(frames.start_s, [0, 150], [0, 1]), (0, 0, 15))
    flow = analyse_dynamic(replace(frames, voxels=unmoved(frames.voxels, frames.grid, -shifts)), heart).flow
    assert flow.moved_mm > 0 and flow.global_ml_min_g == pytest.approx(1.1, rel=0.08)


def test_a_mask_off_the_heart_gives_the_same_flow_or_none():
    heart = study(2, 2.0)
    near = analysed(heart, mask=moved(heart.heart, -20, 0, 25))
    assert "mask_off_heart" in codes(near)
    np.testing.assert_allclose(segments(near.flow), segments(plain().flow), rtol=0.05)
    for shift_lps in ((-70, 0, 0), (0, 70, 0), (-20, 0, -65), (0, -10, 70)):
        assert analysed(heart, mask=moved(heart.heart, *shift_lps)).flow is None


def test_a_given_axis_is_followed_and_a_wrong_one_gives_no_flow():
    heart, found = study(2, 2.0), plain().flow
    again = analysed(heart, found.axis).flow
    assert (again.axis_given, found.axis_given) == (True, False)
    np.testing.assert_allclose(segments(again), segments(found), rtol=0.02)
    base, apex = np.array(found.axis.base_lps), np.array(found.axis.apex_lps)
    shorter = analysed(heart, Axis.between(base + 0.2 * (apex - base), apex)).flow
    assert shorter.regions["global"].wall_ml < 0.9 * found.regions["global"].wall_ml
    for wrong in (Axis.between(base + 300, apex + 300), Axis.between(base, base + 1.5 * (apex - base))):
        assert codes(analysed(heart, wrong)) == ["flow_no_ventricle"]
    for wrong, cause in ((Axis.between(apex, base), "base first"), (Axis.between(base, base * np.nan), "mm long")):
        with pytest.raises(InputError, match=cause):
            analysed(heart, wrong)


def test_coarse_frames_give_no_flow_and_flag_the_curves():
    result = analysed(perfusion_study(2, 2.0, duration_s=np.full(10, 30.0)))
    assert result.flow is None
    assert {"frames_too_coarse", "flow_frames_too_coarse"} <= set(codes(result))
    flow = analysed(perfusion_study(2, 2.0, duration_s=np.repeat([10.0, 30], [12, 5]))).flow
    assert flow.global_ml_min_g == pytest.approx(2, rel=0.1)


def test_each_reason_for_no_flow_is_named():
    heart = study(2, 2.0)
    frames, peak = heart.frames, plain().curves["left ventricle"].argmax()

    def part(kept):
        return {name: getattr(frames, name)[kept] for name in ("voxels", "start_s", "duration_s")}

    lowest = round(frames.grid.index_of(heart.apex_lps)[0])
    cut = frames.grid.crop((slice(lowest, frames.grid.shape[0]), *(slice(0, size) for size in frames.grid.shape[1:])))
    for changes, code in (
        ({"source": replace(frames.source, tracer="")}, "flow_tracer_unknown"),
        ({"source": replace(frames.source, tracer="Ammonia")}, "flow_other_tracer"),
        ({"decay_corrected": None}, "flow_decay_unknown"),
        (part(np.s_[peak - 1 :]), "flow_bolus_missed"),
        (part(np.s_[:15]), "flow_scan_too_short"),
        (part(np.r_[: peak - 1, peak + 1 : 24]), "flow_frames_too_coarse"),
        ({"voxels": frames.voxels[:, lowest:], "grid": cut}, "flow_wall_cut"),
    ):
        result = analysed(heart, **changes)
        assert (result.flow, codes(result)[-1]) == (None, code)


@pytest.mark.parametrize(
    "name",
    ["H2O", "water", "[15O]H2O", "O-15 water", "Water O^15^", "H₂¹⁵O", "Oxygen-water O^15^", "radiowater", "H2[15O]"],
)
def test_names_of_water(name):
    assert is_water(name)


@pytest.mark.parametrize("name", ["", "O-15", "Oxygen O^15^", "[15O]CO", "FDG in water", "NH3", "Rb-82", "not water"])
def test_names_that_are_not_water(name):
    assert not is_water(name)


def test_the_reserve_is_stress_over_rest():
    rest, stress = analysed(perfusion_study(2, 0.8, noise=0.05)), plain()
    reserve = flow_reserve(rest, stress)
    assert reserve.global_reserve == pytest.approx(2.5, rel=0.1)
    assert codes(reserve) == []
    assert codes(flow_reserve(stress, rest)) == ["stress_below_rest"]

    def of(result, patient_id):
        return replace(
            result, frames=replace(result.frames, source=replace(result.frames.source, patient_id=patient_id))
        )

    for pair, cause in (
        ((rest, rest), "same scan"),
        ((of(rest, "A"), of(stress, "B")), "different patients"),
        ((rest, replace(stress, flow=None)), "stress study has curves but no flow"),
    ):
        with pytest.raises(InputError, match=cause):
            flow_reserve(*pair)


def test_the_shared_studies(shared):
    folder = shared / "data/water"
    rest, stress, ischaemic = (
        analyse_dynamic(
            read_dynamic(folder / f"water_{n}.nii.gz"), read_heart_mask(folder / f"water_{n}_heart.nii.gz")
        ).flow
        for n in range(3)
    )
    assert (rest.global_ml_min_g, stress.global_ml_min_g) == pytest.approx((1.1, 3.35), rel=0.1)
    assert segments(ischaemic)[6:12].argmin() + 7 in (11, 12)


def test_a_scan_without_noise_is_not_taken_to_have_moved():
    result = analysed(perfusion_study(7, 2.5, noise=0))
    assert (codes(result), result.flow.global_ml_min_g) == ([], pytest.approx(2.5, rel=0.05))


def test_a_thin_wall_under_fat_keeps_its_flow():
    heart = perfusion_study(1013, 2.5, noise=0.03, fwhm_mm=10)
    assert analysed(heart).flow.global_ml_min_g == pytest.approx(2.5, rel=0.1)
