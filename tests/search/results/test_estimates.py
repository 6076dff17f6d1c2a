"""Intervals, ties, the expected score and the blend, on made-up predictions whose truth is known."""

import numpy as np
import pytest
from scipy.stats import norm

from objectives.metrics.names import parse_metric
from objectives.metrics.scoring import score_all
from objectives.targets import Targets
from objectives.tasks.unit import Record
from search.results.baseline import no_skill
from search.results.blend import find_blend
from search.results.blend_limits import BlendLimits
from search.results.bootstrap import draw_blocks
from search.results.estimates import estimate
from search.results.results import Results, rank_key
from spaces.candidate import Candidate

AUC = parse_metric("roc_auc", "binary")


class MadeUp(Results):
    """Candidate i separates the classes by gaps[i] standard deviations, with noise of its own."""

    baseline = None

    def __init__(self, seed, gaps, metric=AUC, rows=400, copies=1, grouped=False, family=None):
        random = np.random.default_rng(seed)
        y = np.repeat(np.arange(rows) % 2, copies)
        row = np.repeat(np.arange(rows), copies)
        self.targets = Targets("binary", y, 2, (row // 2 % 5)[None], clusters=row if grouped else None)
        self.made = [norm.cdf(random.normal(size=rows)[row] + gap * (y - 0.5))[None] for gap in gaps]
        candidates = [Candidate(family or f"family {number}", {"number": number}) for number in range(len(gaps))]
        scores = score_all(metric, self.targets, self.made)
        self.records = {
            one.id: Record(one, one.id, "finished", 1.0, score) for one, score in zip(candidates, scores, strict=True)
        }
        self.kept, self.metric = set(self.records), metric

    def read(self, ids):
        return [self.made[self.records[id_].candidate.params["number"]] for id_ in ids]

    def judge(self):
        ranked = sorted(self.with_status("finished"), key=lambda record: rank_key(self.metric, record))
        return ranked, estimate(self, self.metric, ranked, self.metric.of(self.targets.y, no_skill(self.targets)[0]))


def test_the_luck_of_the_winner_is_taken_out():
    targets = norm.cdf(1 / np.sqrt(2))
    judged = [MadeUp(seed, [1.0] * 60).judge() for seed in range(30)]
    assert np.mean([ranked[0].score.value for ranked, _ in judged]) > targets + 0.04
    assert np.mean([found.expected.score for _, found in judged]) == pytest.approx(targets, abs=0.02)
    assert np.mean([found.expected.low <= targets <= found.expected.high for _, found in judged]) >= 0.9


@pytest.mark.parametrize(("name", "chance"), [("roc_auc", 0.5), ("balanced_accuracy", 0.5), ("tpr@10%fpr", 0.1)])
def test_no_skill_is_expected_to_score_at_chance(name, chance):
    expected = [MadeUp(seed, [0] * 60, parse_metric(name, "binary")).judge()[1].expected.score for seed in range(15)]
    assert np.mean(expected) == pytest.approx(chance, abs=0.02)


def test_intervals_cover_and_equal_candidates_tie():
    results = MadeUp(0, [1.5] * 200 + [0.3])
    ranked, found = results.judge()
    low, high, tied = np.array([found.intervals[record.candidate.id] for record in ranked]).T
    targets = norm.cdf(1.5 / np.sqrt(2))
    assert 0.9 < ((low < targets) & (targets < high))[:-1].mean() < 0.995
    assert tied[:-1].mean() > 0.85 and not tied[-1]


def test_copies_within_a_group_do_not_narrow_an_interval():
    def width(**table):
        expected = MadeUp(0, [1.0], **table).judge()[1].expected
        return expected.high - expected.low

    assert width(copies=10, grouped=True) > 0.7 * width() > 1.5 * width(copies=10)


def test_time_is_drawn_in_stretches():
    targets = Targets(
        "binary", np.arange(600) % 2, 2, np.repeat(np.arange(-1, 5), 100)[None], True, np.arange(600) // 3
    )
    block = draw_blocks(targets).block
    assert (np.diff(block) >= 0).all() and (block[::3] == block[2::3]).all() and block.max() > 10


def test_a_blend_gains_from_independent_errors_and_its_own_score_is_honest():
    def blended(gaps, seed):
        results = MadeUp(seed, gaps)
        return AUC.of(results.targets.y, find_blend(results).predictions[0])

    assert blended([1.0] * 6, 0) > 0.88
    assert np.mean([blended([0] * 40, seed) for seed in range(10)]) == pytest.approx(0.5, abs=0.03)


def test_a_blend_owes_nothing_to_its_members_luck_in_becoming_leaders():
    def blended(seed):
        results = MadeUp(seed, [0] * 100, family="the only one")
        return AUC.of(results.targets.y, find_blend(results).predictions[0])

    assert np.mean([blended(seed) for seed in range(10)]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("seconds", "members"), [(1.1, 4), (0.6, 2)])
def test_a_blend_has_the_members_that_there_is_time_to_fit_and_pays_for_a_warm_up_once(seconds, members):
    results = MadeUp(0, [1.0] * 6)  # Each final fit takes a quarter of a second.
    warm_ups = dict.fromkeys((record.candidate.family for record in results.records.values()), 4.0)
    assert len(find_blend(results, limits=BlendLimits(4 + seconds, warm_ups=warm_ups)).weights) == members
