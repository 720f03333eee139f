from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from hypothesis import given
from hypothesis import strategies as st

from petseg.lesion.chain import Posterior, tree_order
from petseg.lesion.chain_model import ChainModel, starting_pairs
from petseg.lesion.fhmc import fit_model, mpm_states


def random_chain(seed, states, length):
    random = np.random.default_rng(seed)
    initial, transition = random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states)
    return initial, transition, random.normal(size=(states, length))


def enumerated(initial, transition, log_likelihood):
    """Every sequence of states, with its posterior probability."""
    states, length = log_likelihood.shape
    paths = np.array(list(product(range(states), repeat=length)))
    weights = initial[paths[:, 0]] * transition[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    weights *= np.exp(log_likelihood[paths, np.arange(length)].sum(axis=1))
    return paths, weights / weights.sum()


@given(st.integers(1, 300))
def test_tree_order_is_a_permutation_that_keeps_both_ends(length):
    order = tree_order(length)
    assert sorted(order) == list(range(length))
    assert (order[0], order[-1]) == (0, length - 1)


@pytest.mark.parametrize(("states", "length"), [(4, 1), (4, 2), (4, 3), (5, 5), (4, 6), (3, 7), (2, 11), (2, 13)])
def test_marginals_and_decision_equal_brute_force(states, length):
    initial, transition, log_likelihood = random_chain(length, states, length)
    paths, probabilities = enumerated(initial, transition, log_likelihood)
    order = tree_order(length)
    marginals = Posterior(initial, transition, log_likelihood[:, order]).marginals()

    expected = np.array([probabilities @ (paths == state) for state in range(states)])
    np.testing.assert_allclose(marginals, expected[:, order], rtol=1e-9)
    losses = np.array([probabilities @ np.abs(paths - choice) for choice in range(states)])
    np.testing.assert_array_equal(mpm_states(marginals), losses.argmin(axis=0)[order])


@pytest.mark.parametrize(("states", "length"), [(3, 3), (2, 5), (2, 6)])
def test_draws_follow_the_joint_posterior(states, length):
    chain = random_chain(1, states, length)
    _, probabilities = enumerated(*chain)
    order, random, count = tree_order(length), np.random.default_rng(0), 4000
    posterior = Posterior(*chain[:2], chain[2][:, order])
    drawn = np.array([posterior.draw(random)[1] for _ in range(count)])[:, np.argsort(order)]
    seen = np.bincount(np.ravel_multi_index(drawn.T, (states,) * length), minlength=len(probabilities))
    assert (np.abs(seen - count * probabilities) <= 4 * np.sqrt(count * probabilities) + 1).all()


@given(st.integers(2, 200))
def test_a_draw_gives_each_site_its_predecessor(length):
    before, after = Posterior(*random_chain(0, 4, length)).draw(np.random.default_rng(0))
    along = np.argsort(tree_order(length))
    np.testing.assert_array_equal(before[along][1:], after[along][:-1])


def reference_chain(model):
    means, variances = model.level_noise()
    reference = GaussianHMM(len(means), init_params="", random_state=0)
    reference.startprob_ = model.pairs.sum(axis=1)
    reference.transmat_ = model.pairs / reference.startprob_[:, None]
    reference.n_features, reference.means_, reference.covars_ = 1, means[:, None], variances[:, None]
    return reference


@pytest.mark.parametrize("fuzzy_levels", [0, 2, 3])
def test_single_precision_marginals_equal_hmmlearn_on_a_long_chain(fuzzy_levels):
    model = ChainModel(starting_pairs(fuzzy_levels), np.array([-0.5, 2.0]), np.array([0.3, 0.6]))
    reference = reference_chain(model)
    values, order = reference.sample(20_001)[0], tree_order(20_001)
    marginals = model.posterior(values[order, 0].astype(np.float32)).marginals()
    np.testing.assert_allclose(marginals, reference.predict_proba(values)[order].T, atol=1e-4)


def test_stochastic_em_recovers_the_model_that_made_the_data():
    pairs = np.array([[60, 2, 0.3, 0], [2, 6, 2, 0.3], [0.3, 2, 6, 2], [0, 0.3, 2, 15]])
    truth = ChainModel(pairs / pairs.sum(), np.array([-0.6, 2.1]), np.array([0.2, 0.35]))
    values = reference_chain(truth).sample(20_000)[0][tree_order(20_000), 0].astype(np.float32)
    fitted = fit_model(values, fuzzy_levels=2, max_iterations=50)
    np.testing.assert_allclose(fitted.means, truth.means, atol=0.03)
    np.testing.assert_allclose(fitted.deviations, truth.deviations, atol=0.03)
    np.testing.assert_allclose(fitted.pairs, truth.pairs, atol=0.03)


def test_the_start_is_the_papers_prior():
    # Its appendix for N = 3: λ = 2/3 × 2 + 1/9 × 10/3 = 46/27, so β = 27/92.
    beta = 27 / 92
    hard, fuzzy = 0.25 + beta / 3, beta / 3 * (1 + 5 / 9)
    pairs = starting_pairs(2)
    np.testing.assert_allclose(pairs.sum(axis=1), [hard, fuzzy, fuzzy, hard])
    assert pairs[0, 3] == pairs[3, 0] < 1e-8


def test_fuzzy_levels_mix_the_noise_of_both_classes():
    means, variances = ChainModel(starting_pairs(2), np.array([1.0, 4.0]), np.array([0.3, 0.6])).level_noise()
    np.testing.assert_allclose(means, [1, 2, 3, 4])
    np.testing.assert_allclose(variances, [0.09, 0.08, 0.17, 0.36])


def test_outliers_and_jumps_do_not_erase_the_chain():
    model = ChainModel(starting_pairs(2), np.array([0.0, 1.0]), np.array([0.0, 0.0]))
    values = np.random.default_rng(0).choice([0, 1, -1e4, 1e4], 5001).astype(np.float32)
    posterior = model.posterior(values)
    np.testing.assert_allclose(posterior.marginals().sum(axis=0), 1, atol=1e-5)
    assert (posterior.draw(np.random.default_rng(0))[1][values == 1] >= 2).mean() > 0.8


@pytest.mark.parametrize(("lesion_voxels", "kept"), [(0, False), (2, False), (3, True)])
def test_a_draw_that_would_let_a_small_lesions_class_die_out_is_discarded(lesion_voxels, kept):
    model = ChainModel(starting_pairs(2), np.array([0.0, 1.0]), np.array([0.1, 0.1]))
    states = np.repeat([0, 2, 3], [50, 5, lesion_voxels])
    estimated = model.estimated(states * 2.0, np.roll(states, 1), states, model)
    assert estimated.means[1] == (6 if kept else 1)
