import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sensorimotor.core.draws import normal, trial_key, uniform
from sensorimotor.core.seeds import Purpose, Stream, derive_seed, member_seeds


@numba.njit
def normals(key, count):
    return np.array([normal(key, index) for index in range(count)])


def test_normal_draws_follow_the_normal_distribution_into_the_tails():
    draws = normals(7, 5_000_000)
    assert stats.kstest(draws, "norm").pvalue > 0.001
    for edge in (2, 3, 3.7, 4.2):
        beyond = np.count_nonzero(np.abs(draws) > edge)
        assert stats.binomtest(beyond, len(draws), 2 * stats.norm.sf(edge)).pvalue > 0.001


def test_uniform_draws_are_uniform():
    assert stats.kstest([uniform(3, index) for index in range(20_000)], "uniform").pvalue > 0.001


def test_nearby_seeds_trials_and_streams_are_uncorrelated():
    keys = [
        trial_key(seed, trial, int(stream))
        for seed in (0, 1)
        for trial in (0, 1)
        for stream in Stream
    ]
    correlations = np.corrcoef([normals(key, 40_000) for key in keys])
    assert np.abs(correlations - np.eye(len(keys))).max() < 0.025


@given(st.integers(0, 2**32))
def test_jobs_with_nearby_seeds_or_other_purposes_share_no_member(seed):
    firsts = [derive_seed(each, purpose) for each in (seed, seed + 1) for purpose in Purpose]
    members = np.concatenate([member_seeds(first, 1000) for first in firsts])
    assert len(np.unique(members)) == len(members)
