"""What each threshold of the default clusterer is for.

Each test runs once as the code stands. It then runs with each threshold that it names lifted, and
must fail, which shows that the threshold is still needed.
"""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtri
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score as ari

import mixnb
from mixnb.clusters import humps, rare, ridgeline
from mixnb.components import shared_factors
from mixnb.components.gaussian import Gaussians
from mixnb.data.batch import Batch
from mixnb.data.sampling import working_sample
from mixnb.data.source import Source
from mixnb.estimators import fragility
from mixnb.inference import directions, peaks, tails
from mixnb.inference.criteria import icl
from mixnb.strategies.protocol import Problem
from mixnb.strategies.rem import columns, default, neighbours, search, start, view, vote

NEVER = 10**9


def needs(module, **lifted):
    """Make a test of a check that takes a generator, and that fails with any threshold `lifted`."""

    def as_test(check):
        @pytest.mark.parametrize("name", [None, *lifted])
        def test(name, monkeypatch):
            if name is None:
                return check(np.random.default_rng(0))
            monkeypatch.setattr(module, name, lifted[name])
            with pytest.raises(AssertionError):
                check(np.random.default_rng(0))

        return test

    return as_test


def fit(X):
    return mixnb.MixtureClusterer(kinds="number", progress=False).fit(X)


def sample_of(X, weights=None):
    return working_sample(Source(X, weights).standardised(), len(X))


def view_of(X, size=4000):
    return view.view_of(Problem(Source(X).standardised()), size, screen=False)


def grid_of_groups(rng, side, rows_each):
    centres = 20 * np.indices((side, side)).reshape(2, -1).T.repeat(rows_each, axis=0)
    return centres + rng.normal(size=centres.shape)


def bell(n):
    """Values that are as Gaussian as n can be."""
    return ndtri((np.arange(n) + 0.5) / n)


def peak_memory(call):
    call()  # so that nothing compiles below
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


# The screen


def are_noise(rng, *own, n_seen=None):
    """Whether each column is left out, when it is shuffled and put beside two of plain noise."""
    n = len(own[0])
    table = np.column_stack([rng.permutation(column) for column in (*own, bell(n), bell(n))])
    rows = Source(table).standardised()
    return columns.uninformative_columns(working_sample(rows, n_seen or n), rows)[: len(own)]


@needs(columns, GAUSSIAN_LIMIT=NEVER)
def test_a_column_that_leans_is_kept(rng):
    assert not are_noise(rng, np.r_[bell(150) * 0.7, 2.1 + bell(50)]).any()


@needs(columns, EVEN_LIMIT=NEVER)
def test_a_flat_column_that_slopes_is_kept(rng):
    assert not are_noise(rng, np.linspace(0, 1, 200) ** 1.6).any()


@needs(columns, MAX_BINS=3, COMB_MARGIN=NEVER)
def test_a_comb_is_kept(rng):
    assert not are_noise(rng, np.arange(480) % 12 * 7 + rng.normal(size=480)).any()


@needs(columns, FAR_MARGIN=NEVER)
def test_a_column_is_kept_for_a_far_value_that_the_sample_lacks(rng):
    found = are_noise(rng, np.r_[bell(20_000), 7], bell(20_001), n_seen=300)
    assert found.tolist() == [False, True]


@needs(columns, LEAST_LEVELS=0)
def test_a_scale_of_four_levels_is_kept(rng):
    assert not are_noise(rng, np.repeat([0.0, 1, 2, 3], [30, 70, 70, 30])).any()


@needs(columns, ROWS_FOR_A_TEST=0)
def test_no_column_of_a_short_table_is_left_out(rng):
    assert not are_noise(rng, bell(49)).any()


@needs(columns, CORRELATION_MARGIN=NEVER)
def test_bells_that_go_together_are_kept(rng):
    z = rng.normal(size=(400, 4))
    z[:, 1] = 0.6 * z[:, 0] + 0.8 * z[:, 1]
    assert columns.uncorrelated(z, np.full(400, 1 / 400), np.inf).tolist() == [0, 0, 1, 1]


@needs(columns, FAR_ROW_CHANCE=0)
def test_columns_are_kept_for_a_row_that_is_far_in_all_together(rng):
    table = rng.normal(size=(1000, 20))
    table[0] = 2.5
    assert not columns.uninformative_columns(sample_of(table), Source(table).standardised()).any()


@needs(columns, COLUMNS_AT_ONCE=NEVER)
def test_the_screen_holds_no_square_of_the_columns(rng):
    z = rng.normal(size=(50, 1000))
    assert peak_memory(lambda: columns.uncorrelated(z, np.full(50, 0.02), np.inf)) < 8 * 1000**2


# Wide tables


@needs(directions, USUAL_SPAN=NEVER)
def test_nearly_constant_columns_do_not_lead_the_directions(rng):
    groups, is_stray = np.arange(400) % 2, np.arange(400) < 2
    table = np.c_[3 * groups[:, None] + rng.normal(size=(400, 4)), np.tile(is_stray, (6, 1)).T]
    sample = sample_of(table + 0.001 * rng.normal(size=(400, 10)))
    assert np.sum(directions.principal_directions(sample).axes[:4, 0] ** 2) > 0.9


@needs(directions, MOST_COLUMNS_SEARCHED=NEVER, MOST_DIRECTIONS=NEVER)
def test_many_columns_are_searched_along_few_directions(rng):
    assert view_of(rng.normal(size=(400, 50))).sample.n_columns == 20


@needs(directions, ROWS_FOR_A_COLUMN=0, ROWS_FOR_A_DIRECTION=1)
def test_few_rows_are_searched_along_fewer_directions(rng):
    assert view_of(rng.normal(size=(30, 12))).sample.n_columns == 6


@needs(directions, LEAST_NOISE_SHARE=0)
def test_rounding_error_makes_no_direction(rng):
    assert view_of(rng.normal(size=(300, 3)) @ rng.normal(size=(3, 40))).n_directions == 3


@needs(directions, WIDE_SAMPLE_ROWS=NEVER)
def test_a_long_wide_table_is_sampled(rng):
    assert len(directions.wide_sample(Source(rng.random((25_000, 33))).standardised())) < 25_000


@needs(directions, WIDE_SAMPLE_CELLS=NEVER)
def test_a_very_wide_table_is_sampled(rng):
    assert len(directions.wide_sample(Source(rng.random((2100, 2000))).standardised())) < 2100


def n_stray_axes(rng, strays):
    gaps = rng.normal(size=(500, 40))
    gaps[: len(strays), 2:] += strays
    return len(directions.stray_axis(gaps, np.ones(500), np.eye(40)[:2]))


@needs(directions, STRAY=NEVER)
def test_a_far_group_off_the_directions_gets_an_axis(rng):
    assert n_stray_axes(rng, np.full((6, 38), 3.0)) == 1


@needs(directions, APART=1)
def test_a_long_tail_gets_no_axis(rng):
    assert n_stray_axes(rng, np.tile(rng.exponential(1.5, (100, 1)), 38)) == 0


@needs(directions, LEAST_STRAYS=2)
def test_a_far_pair_gets_no_axis(rng):
    assert n_stray_axes(rng, np.full((2, 38), 4.0)) == 0


# Peaks and pruning


@needs(peaks, MAX_NEIGHBOURS=NEVER)
def test_a_group_of_forty_makes_a_peak_in_a_long_table(rng):
    table = np.r_[rng.normal(size=(8000, 2)), rng.normal(9, 0.05, (40, 2))]
    graph = peaks.default_graph(table, most_neighbours=NEVER)
    assert graph.top(2).max() >= 8000 and graph.log_density[8000:].max() > 2


@needs(peaks, MOSTLY_GAPS=NEVER)
def test_incomplete_rows_make_peaks_if_they_are_most_of_the_table(rng):
    graph = peaks.default_graph(rng.normal(size=(100, 2)), gappy=np.arange(100) < 90)
    assert np.isfinite(graph.log_density).all()


def exemplars_for(n, n_prominent):
    log_density = np.where(np.arange(n) < n_prominent, 1.0, -1.0)
    return peaks.generous_count(peaks.DecisionGraph(log_density, np.ones(n)))


@needs(peaks, SPARE_EXEMPLARS=0, MAX_EXEMPLARS=NEVER, ROWS_PER_EXEMPLAR=1)
def test_the_exemplars_are_generous_but_bounded(rng):
    assert exemplars_for(1000, 3) > 10
    assert exemplars_for(10_000, 2000) < 500
    assert exemplars_for(20, 20) < 10


@needs(peaks, MAX_LOG=NEVER)
def test_a_density_does_not_overflow(rng):
    with np.errstate(over="ignore"):
        assert np.isfinite(peaks.DecisionGraph(np.array([900.0]), np.ones(1)).density).all()


@needs(start, MAX_WEIGHT=NEVER)
def test_a_much_repeated_row_does_not_outweigh_the_rest(rng):
    sample = sample_of(rng.normal(size=(300, 2)), np.r_[5000.0, np.ones(299)])
    weights = start.peaks_in(sample).sample.row_weights
    assert weights.max() < 0.02 * weights.sum()


@needs(start, FINE_NEIGHBOURS=30, SHARP_GAP=NEVER)
def test_many_small_groups_suggest_their_number(rng):
    assert start.peaks_in(sample_of(grid_of_groups(rng, 14, 6))).likely_size == 196


@needs(start, MANY_PEAKS=1, SHARP_GAP=0)
def test_a_few_large_groups_suggest_no_number(rng):
    assert start.peaks_in(sample_of(grid_of_groups(rng, 2, 200))).likely_size == 1


@needs(start, ROWS_PER_PEAK=0, LARGE_SAMPLE=NEVER)
def test_many_peaks_get_a_larger_sample_but_not_every_row(rng):
    assert 400 < len(start.find_peaks(view_of(grid_of_groups(rng, 5, 520), 400)).sample) < 13_000


@needs(start, FEW_ITERATIONS=30, PRUNE_ONE_IN=NEVER, ROWS_FOR_A_SHAPE=1)
def test_the_pruning_path_is_short(rng):
    path = start.start_of(view_of(grid_of_groups(rng, 6, 6)), mixnb.REM()).path
    assert max(path) < 30 and len(path) < 15
    assert max(level.fit.n_iter for level in path.values()) < 3


@needs(start, COLLAPSED=0)
def test_an_exemplar_that_is_alone_does_not_outlast_a_group(rng):
    table = np.r_[grid_of_groups(rng, 2, 30), [[60.0, 60]]]
    path = start.pruning_path(search_of(table).candidates.fitters[0], np.arange(121))
    assert all(level.fit.stats.counts.min() > 1.5 for level in path.values())


@needs(start, FEW_SHAPES=0)
def test_a_short_table_is_pruned_from_several_exemplars(rng):
    assert max(start.start_of(view_of(rng.normal(size=(32, 8))), mixnb.REM()).path) > 2


@needs(view, ROWS_FOR_A_SHAPE=0)
def test_the_sample_has_rows_for_each_cluster_that_was_asked_for(rng):
    problem = Problem(Source(rng.normal(size=(3000, 2))).standardised(), "clusters", 200)
    assert len(view.view_of(problem, 100).sample) > 1000


# Neighbours


def cohesion(table, labels):
    return neighbours.Neighbours.of(Batch(table)).cohesion(labels)


@needs(neighbours, N_NEIGHBOURS=NEVER)
def test_groups_of_a_dozen_rows_cohere(rng):
    assert cohesion(grid_of_groups(rng, 2, 12), np.arange(48) // 12) == pytest.approx(0.75)


@needs(neighbours, CUT_COST=1)
def test_a_cut_through_a_crowd_does_not_cohere(rng):
    table = rng.normal(size=(300, 15))
    assert cohesion(table, 1 * (table[:, 0] > 0)) < 0


def hierarchy_of(table):
    graph = peaks.default_graph(table)
    return neighbours.hierarchy_of(neighbours.Neighbours.of(Batch(table)), graph)


@needs(neighbours, MOST_BASINS=NEVER, ROWS_FOR_A_BASIN=1)
def test_basins_are_few_and_hold_several_rows(rng):
    assert hierarchy_of(rng.normal(size=(1200, 2))).owners.max() < 101
    assert hierarchy_of(rng.normal(size=(60, 2))).owners.max() < 11


@needs(neighbours, BY_DISTANCE=0)
def test_groups_with_no_edge_between_them_are_joined_by_distance(rng):
    table = np.repeat([[0, 0], [20, 0], [200, 0]], 50, axis=0) + rng.normal(size=(150, 2))
    assert ari(np.arange(150) < 100, hierarchy_of(table).labels(2)) == 1


# The search and the vote


def search_of(table, **settings):
    seen, rem = view_of(table), mixnb.REM(**settings)
    return default.search_from(start.start_of(seen, rem), seen, rem)


def candidates_for(table, **settings):
    return search_of(table, **settings).candidates


def count_calls(owner, name, call):
    calls, original = [], getattr(owner, name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
        call()
    return calls


@needs(search, ROWS_FOR_A_CLUSTER=1)
def test_no_candidate_has_a_component_for_every_few_rows(rng):
    assert max(candidates_for(rng.normal(size=(40, 8))).max_sizes) < 14


@needs(search, REACH=NEVER, N_LEADERS=NEVER, ENOUGH_GAIN=0)
def test_the_search_spends_few_passes_on_fits_with_no_hope(rng):
    table = rng.normal(size=(600, 12)) + 4 * np.eye(12)[np.arange(600) % 5]
    passes = count_calls(start.Fitter, "expect", lambda: candidates_for(table))
    assert len(passes) < 420


@needs(search, ALWAYS_VISITED=1)
def test_four_groups_in_a_square_are_tried_while_one_leads(rng):
    assert 4 in {fit.size for fit in candidates_for(rng.normal(size=(300, 2))).fits.values()}


@needs(search, STRIDES=())
def test_the_search_strides_among_many_clusters(rng):
    sizes = {fit.size for fit in candidates_for(grid_of_groups(rng, 6, 20)).fits.values()}
    assert min(abs(size - 27) for size in sizes) <= 1


@needs(search, SEARCH_TOL=0)
def test_a_long_narrow_search_stops_its_runs_early(rng):
    found = candidates_for(rng.random((4000, 1)))
    assert np.mean([own.n_iter for own in found.fits.values()]) < 17


@needs(search, N_K_MEANS=1)
def test_the_k_means_start_has_a_centre_in_each_group(rng):
    for _ in range(6):
        table = 3.5 * np.eye(12).repeat(20, axis=0) + 0.5 * rng.normal(size=(240, 12))
        counts = search_of(table)._k_means_start(12).counts
        assert counts.max() < 30


@needs(search, THREADED_WORK=0)
def test_a_small_search_wakes_no_threads(rng):
    assert not count_calls(
        search, "in_parallel", lambda: candidates_for(grid_of_groups(rng, 2, 30))
    )


@needs(search, HEAVY_TAILS=NEVER)
def test_gaussian_groups_get_no_candidate_with_tails(rng):
    table = rng.normal(size=(3000, 2)) + 9 * (np.arange(3000) % 2)[:, None]
    found = candidates_for(table, tails=False)
    found.fit([found.n_families], [found.best_at(2)[1].stats], 2)
    assert all(np.isinf(own.dof) for own in found.fits.values())


def worth(table):
    return vote.Judge(Batch(table), icl).worth


@needs(vote, WORTH_A_COLUMN=NEVER, MOST_WORTH=NEVER, WORTH_OFF_A_LINE=NEVER)
def test_the_neighbours_count_for_more_in_more_dimensions(rng):
    assert [worth(rng.normal(size=(500, d))) for d in (2, 5, 30)] == pytest.approx([6, 15, 30])
    assert worth(rng.normal(size=(500, 1)) + 0.05 * rng.normal(size=(500, 8))) < 1


@needs(vote, STRONG_EVIDENCE=0)
def test_a_slight_lead_over_one_gaussian_is_not_enough(rng):
    found = candidates_for(grid_of_groups(rng, 2, 30))
    one, two = (found.best_at(size)[1] for size in (1, 2))
    ahead = one.evidence._replace(log_likelihood=one.evidence.log_likelihood + 2)
    assert vote.lone_gaussian(found.judge, [one, two._replace(evidence=ahead)]) is one


@needs(vote, MOST_VOTERS=NEVER)
def test_only_a_few_candidates_are_joined(rng):
    assert len(count_calls(default, "join_components", lambda: fit(load_iris().data))) < 10


@needs(default, HISTORY_CELLS=NEVER)
def test_the_history_of_a_very_wide_fit_is_short(rng):
    centres = rng.normal(size=(20, 2000))
    model = fit(centres[np.arange(200) % 20] + rng.normal(size=(200, 2000)))
    assert sum(step.mixture.n_components for step in model.path_) < 130


@needs(default, LAYER_SHARES=(1.0,))
def test_layers_keep_a_heavy_tail(rng):
    model = fit(rng.normal(size=(2000, 2)) / np.sqrt(rng.chisquare(3, (2000, 1)) / 3))
    assert model.n_clusters_ == 1 and model.score_samples([[12.0, 0]]).item() > -13


# Joins


def are_joined(weights, means, variances, rng):
    mixture = mixnb.Mixture(weights, means, [np.diag(own) for own in variances])
    rows = Batch(mixture.sample(2000, rng))
    return len(set(ridgeline.join_components(rows, mixture.components()))) == 1


@needs(ridgeline, ALIKE=NEVER, STICKS_OUT=NEVER, FRAGMENT=NEVER)
def test_the_arms_of_a_cross_stay_apart(rng):
    assert not are_joined([1, 1], [[0, 0], [0.3, 0.3]], [[9, 1], [1, 9]], rng)


@needs(ridgeline, NESTED=0, STICKS_OUT=-NEVER, HIGH_PASS=1)
def test_a_core_and_its_tails_are_joined(rng):
    assert are_joined([1, 1], [[0, 0], [0.2, 0]], [[1, 1], [16, 14]], rng)


@needs(ridgeline, FRAGMENT=0)
def test_a_fragment_on_a_slope_is_joined(rng):
    assert are_joined([30, 1], [[0, 0], [1.5, 0]], [[1, 1], [9, 0.3]], rng)


@needs(ridgeline, HIGH_PASS=0)
def test_a_small_group_beyond_a_valley_stays_apart(rng):
    assert not are_joined([15, 1], [[0, 0], [3, 0]], [[1, 1], [0.1, 0.1]], rng)


@needs(ridgeline, TOUCHING=-1)
def test_groups_that_share_no_rows_are_not_compared(rng):
    far = [1, 1], [[0, 0], [12, 0]], [[1, 1], [1, 1]], rng
    assert not count_calls(ridgeline, "compare", lambda: are_joined(*far))


@needs(humps, BINS=3)
def test_the_bins_are_fine_enough_to_show_a_valley(rng):
    t = np.r_[0.28 * bell(300), 1 + 0.28 * bell(300)]
    assert humps.one_hump_gain(t, np.ones(600), np.full(2, 0.28), np.ones(2)) < -5


@needs(humps, NEWTON_STEPS=1, NEWTON_TOL=NEVER)
def test_one_hump_keeps_the_number_of_rows(rng):
    seen = np.array([0, 0, 5, 90, 0, 0, 0, 0, 0, 1, 40, 3, 0, 0.0])
    assert humps.one_hump(seen).sum() == pytest.approx(seen.sum(), rel=0.01)


# Rare clusters


def standard(d):
    return Gaussians(np.ones(1), np.zeros((1, d)), np.eye(d)[None])


def rare_sizes(table):
    """The rows of each rare cluster that is found beside a standard Gaussian."""
    d = table.shape[1]
    found, _ = rare.with_rare_clusters(
        Batch(table), standard(d), np.zeros(1, int), np.full(d, 1e-4)
    )
    return np.round(found.weights[1:] * len(table)).tolist()


def beside_a_bell(rng, size, distance, width=0.3, n=5000, d=2):
    group = distance * np.eye(d)[0] + width * rng.normal(size=(size, d))
    return np.r_[rng.normal(size=(n, d)), group]


@needs(rare, NEIGHBOURS=100, BY_CHANCE=0, DEEP=0, FARTHEST=3, OFF_THE_LINE=1, BEYOND_REACH=0.9)
def test_a_dozen_far_rows_are_a_cluster(rng):
    assert rare_sizes(beside_a_bell(rng, 12, 8)) == [12]


@needs(rare, MIN_ROWS=1)
def test_four_far_rows_are_no_candidate(rng):
    assert not list(rare.candidates(Batch(beside_a_bell(rng, 4, 9)), standard(2), np.full(2, 1e-4)))


@needs(rare, GROWTH_STEPS=1)
def test_a_group_is_grown_to_its_full_size(rng):
    assert rare_sizes(beside_a_bell(rng, 100, 9, width=1)) == [pytest.approx(100, abs=3)]


@needs(rare, CHARGE=-NEVER)
def test_chance_clumps_in_a_tail_are_no_clusters(rng):
    assert not list(
        rare.candidates(Batch(rng.normal(size=(20_000, 2))), standard(2), np.full(2, 1e-4))
    )


def has_valley_at_six(values):
    group = Gaussians(np.ones(1), np.full((1, 1), 6.0), np.ones((1, 1, 1)))
    return rare.has_valley(Batch(values[:, None]), rare.Candidate(group, None, 1), standard(1))


@needs(rare, DEEP=1)
def test_a_shallow_dip_among_many_rows_is_no_valley(rng):
    assert not has_valley_at_six(np.r_[rng.uniform(0, 7, 7000), rng.uniform(5, 7, 800)])


@needs(rare, BY_CHANCE=1)
def test_a_chance_gap_in_a_thin_tail_is_no_valley(rng):
    assert not has_valley_at_six(np.r_[bell(1000), 3.5, 5.5, 5.8, 6, 6.2, 6.5])


@pytest.mark.parametrize("d", [2, 3, 4])
@pytest.mark.filterwarnings("ignore:Gross outliers")
def test_a_long_tail_is_no_cluster(d, rng):
    assert fit(rng.standard_t(3, (100_000, d))).n_clusters_ == 1


@needs(rare, REPEATED=NEVER)
def test_a_far_row_that_is_repeated_is_a_cluster(rng):
    assert rare_sizes(beside_a_bell(rng, 25, 9, width=0)) == [25]


@needs(rare, REPEATED=0.01)
def test_a_few_heavy_survey_weights_are_no_cluster(rng):
    model = mixnb.MixtureClusterer(progress=False)
    model.fit(rng.normal(size=(50_000, 3)), sample_weight=rng.lognormal(0, 1.5, 50_000))
    assert model.n_clusters_ == 1


@needs(rare, N_KEPT=NEVER, LOW_SHARE=1)
def test_few_rows_are_searched_for_rare_peaks(rng):
    for n, most in (5000, 500), (100_000, 5000):
        assert len(rare.low_density_rows(Batch(rng.normal(size=(n, 2))), standard(2))) <= most


@needs(rare, PEAKS_TRIED=NEVER)
def test_few_rare_peaks_are_grown(rng):
    assert len(count_calls(rare, "grown", lambda: rare_sizes(rng.normal(size=(20_000, 2))))) < 20


@needs(rare, MIN_LOG_PROMINENCE=-NEVER)
def test_one_rare_group_does_not_take_every_try(rng):
    table = np.r_[beside_a_bell(rng, 50, 12), -beside_a_bell(rng, 20, 7)]
    assert rare_sizes(table) == [50, 20]


# Tails and factors


@needs(tails, DOF_STEPS=np.array([-1e-3, 0, 1e-3]), FIRST_DOF=1e6)
def test_heavy_tails_are_measured_in_few_iterations(rng):
    table = rng.standard_t(4, (3000, 1))
    fitter = tails.with_tails(replace(candidates_for(table).fitters[0], max_iter=8))
    assert fitter.run(fitter.expect(standard(1))).dof == pytest.approx(4, abs=0.7)


@needs(tails, DOF_RANGE=(0.1, 200))
def test_the_heaviest_tails_still_have_a_covariance(rng):
    table = rng.standard_t(1, (3000, 1)).clip(-200, 200)
    fitter = tails.with_tails(candidates_for(table).fitters[0].with_rule(floor=np.full(1, 1e-8)))
    assert fitter.run(fitter.expect(standard(1))).dof > 2


def with_factors(rng, d, count):
    loadings = rng.normal(size=(d, count))
    return loadings @ loadings.T + np.diag(rng.uniform(0.2, 1, d))


@needs(shared_factors, NOISE_ROUNDS=1)
def test_shared_factors_recover_their_covariance(rng):
    covariance = with_factors(rng, 12, 2)
    found = shared_factors.SharedFactors(2).estimate(np.ones(1), covariance[None], None)
    assert np.abs(found[0] - covariance).max() < 0.02


@needs(shared_factors, FACTORS_TRIED=(1,), COLUMNS_A_FACTOR=1)
def test_factors_are_offered_if_they_are_few_beside_the_columns(rng):
    four = shared_factors.factors_for(with_factors(rng, 24, 4), 500, is_round=False)
    assert four == shared_factors.SharedFactors(4)
    assert not shared_factors.factors_for(with_factors(rng, 8, 3), 500, is_round=False)


# Fragility


@needs(fragility, FIRM=0, KEPT_SHARE=1)
def test_a_choice_that_few_rows_decide_is_called_fragile(rng):
    class OnTheEdge:
        def steps(self, problem, rng):
            return mixnb.EM(4 if problem.rows.total == 120 else 1).steps(problem, rng)

    model = mixnb.MixtureClusterer(strategy=OnTheEdge()).fit(grid_of_groups(rng, 2, 30))
    assert "The choice is fragile" in model.summary().facts
