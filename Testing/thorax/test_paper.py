"""The published method, step by step and whole."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import integrate, ndimage, stats
from sklearn.cluster import KMeans

from petseg import Box, Grid, segment_heart
from petseg.thorax.dual_surface import minimise_dual_surfaces
from petseg.thorax.ellipsoid import Ellipsoid
from petseg.thorax.mrf import iterated_conditional_modes, log_densities, three_means
from petseg.thorax.paper import edge_strength, start_from_lungs
from petseg.thorax.simplex_mesh import sphere_mesh
from scans import dice
from thoraxes import CASES, benchmark_case, phantom


def test_k_means_on_the_histogram_is_k_means():
    values = np.random.default_rng(0).normal(np.repeat([0, 30, 96], [3000, 500, 900]), 6).round()
    levels = np.arange(values.min(), values.max() + 1)
    means, _ = three_means(levels, np.bincount((values - values.min()).astype(int)))
    peer = KMeans(3, n_init=5, tol=0, random_state=0).fit(values[:, None])
    np.testing.assert_allclose(means, np.sort(peer.cluster_centers_.ravel()), atol=0.05)


def test_the_partial_volume_density_is_the_papers_integral():
    values, deviations = np.array([-0.005, 0.02, 0.05, 0.1]), np.array([0.004, 0.01, 0.007])
    found = np.exp(log_densities(values, np.array([0, 0.03, 0.095]), deviations**2))

    def mixed(w, value):
        return stats.norm.pdf(value, (1 - w) * 0.095, np.hypot(w * 0.004, (1 - w) * 0.007))

    np.testing.assert_allclose(found[:, 1], [integrate.quad(mixed, 0, 1, (value,))[0] for value in values], rtol=0.01)
    np.testing.assert_allclose(found[:, 2], stats.norm.pdf(values, 0.03, 0.01))


@pytest.mark.parametrize("seed", range(3))
def test_icm_ends_where_no_single_change_raises_the_posterior(seed):
    rng, shape, spacing = np.random.default_rng(seed), (3, 4, 4), np.array([5.0, 4, 4])
    log_density, level_of = rng.normal(0, 15, (48, 4)), np.arange(48).reshape(shape)
    places = np.argwhere(level_of >= 0)
    near = np.abs(places[:, None] - places).max(axis=2) == 1
    closeness = near * 4 / np.linalg.norm((places[:, None] - places) * spacing, axis=2).clip(1)
    affinity = np.array([[1, -1, -100, -1], [-1, 1, -100, -1], [-100, -100, 1, -1], [-1, -1, -1, 1]])

    def posterior(labels):
        return log_density[np.arange(48), labels].sum() + 0.5 * (affinity[labels[:, None], labels] * closeness).sum()

    start = rng.integers(0, 4, shape).astype(np.uint8)
    labels = iterated_conditional_modes(start, level_of, log_density, spacing).ravel()
    assert posterior(labels) > posterior(start.ravel())
    for voxel, tissue in product(range(48), range(4)):
        assert posterior(np.where(np.arange(48) == voxel, tissue, labels)) <= posterior(labels) + 1e-3


def test_the_mesh_is_a_closed_simplex_mesh_that_vtk_fills():
    mesh = sphere_mesh()
    assert all(vertex in mesh.neighbours[other] for vertex, others in enumerate(mesh.neighbours) for other in others)
    assert not any(np.isin(mesh.neighbours[group], group).any() for group in mesh.independent_sets)
    surface = mesh.surface(mesh.directions * (50, 40, 30) + (7, -3, 5))
    edges = Counter(map(tuple, surface.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()))
    assert all(count == edges[edge[::-1]] == 1 for edge, count in edges.items())
    filled = surface.voxelised(Grid.axial((40, 60, 70), (2.5, 2, 1.8)))
    assert (surface.volume_ml, filled.volume_ml) == pytest.approx([4 / 3 * np.pi * 60] * 2, rel=0.01)
    np.testing.assert_allclose(filled.points_lps().mean(axis=0), (7, -3, 5), atol=0.1)


@pytest.mark.parametrize("diameter_mm", [80, 125])
def test_the_surface_finds_a_shape_that_is_no_ellipsoid_past_a_weaker_edge(diameter_mm):
    def off_shape_mm(points):
        return (points**4).sum(axis=-1) ** 0.25 - 46

    def strength(points):
        return np.maximum(np.exp(-((off_shape_mm(points) / 4) ** 2)), 0.4 * np.exp(-((off_shape_mm(points) + 14) ** 2)))

    points = minimise_dual_surfaces(strength, Ellipsoid(Box((2, 0, -2), (diameter_mm,) * 3)))
    assert np.percentile(np.abs(off_shape_mm(points)), 95) < 2


def test_the_start_is_at_the_widest_gap_in_front_of_the_lungs_centre():
    lungs = np.zeros((11, 50, 70), bool)
    lungs[:, 5:46, 5:30] = lungs[:, 5:46, 36:61] = True
    lungs[:, 17, 24:50] = lungs[:, 40, 10:58] = False
    start = start_from_lungs(lungs, 33, Grid.axial(lungs.shape, 4, (0, 0, 0)))
    assert start.box == Box((146, 68, 20), (108, 80, 94))


def test_the_papers_classes_and_edges_on_a_phantom():
    body = phantom()
    tissues = segment_heart(body.image, "paper").tissues.voxels
    assert dice(tissues == 2, body.lungs) > 0.94
    assert set(tissues[ndimage.binary_dilation(tissues == 2, np.ones((3, 3, 3)))]) == {2, 3}
    assert (tissues == 1).any()
    strength = edge_strength(ndimage.median_filter(body.image.voxels, 3), tissues, body.image.grid.spacing_mm)
    assert strength[ndimage.binary_dilation(body.organs < 2)].max() == 0
    assert strength[body.heart & ndimage.binary_dilation(body.lungs)].mean() > 0.5


def test_the_paper_gives_a_heart_in_every_benchmark_case(shared):
    for name in CASES:
        image, truth, _ = benchmark_case(shared, name)
        mask = segment_heart(image, "paper").mask.voxels
        assert dice(mask, truth) > 0.55
        assert mask[truth].mean() > 0.65
