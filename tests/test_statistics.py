from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, ttest_rel
from sklearn import metrics as peer
from statsmodels.stats.multicomp import pairwise_tukeyhsd

from helpers import metrics, stats


def guesses(seed, n=300, right=0.6, method="m"):
    rng = np.random.default_rng(seed)
    truth = np.random.default_rng(0).choice(list("abcd"), n, p=[0.6, 0.3, 0.07, 0.03])
    predicted = np.where(rng.random(n) < right, truth, rng.choice(list("abce"), n))
    columns = {"truth": truth, "predicted": predicted, "id": range(n), "group": range(n)}
    return pd.DataFrame(columns | {"method": method})


@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_scikit_learn(seed):
    table = guesses(seed)
    ours, pair = metrics.scores(table).iloc[0], (table["truth"], table["predicted"])
    assert ours["accuracy"] == pytest.approx(peer.accuracy_score(*pair))
    for kind in ("macro", "weighted"):
        theirs = peer.precision_recall_fscore_support(
            *pair, labels=list("abcd"), average=kind, zero_division=0
        )
        names = [f"{kind} {rate}" for rate in ("precision", "recall", "F1")]
        assert ours[names].tolist() == pytest.approx(theirs[:3])
    counts = metrics.confusion(table, list("edcba"))
    assert np.array_equal(counts, peer.confusion_matrix(*pair, labels=list("edcba")))
    specificity = peer.recall_score(pair[0] != "a", pair[1] != "a")
    assert metrics.per_class(counts).loc["a", "specificity"] == pytest.approx(specificity)


@pytest.mark.parametrize("truth", [[0, 1, 10, 10], ["0", "1", "10", "10"]])
@pytest.mark.parametrize("classes", [[10, 1, 0], ["10", "1", "0"], [10]])
def test_numbers_serve_as_classes_and_no_cell_goes_uncounted(truth, classes):
    table = pd.DataFrame({"truth": truth, "predicted": [0.0, 10.0, 10.0, 10.0]})
    counts = metrics.confusion(table, classes)
    assert counts.index[0] == classes[0] and counts.iat[0, 0] == 2
    assert (np.trace(counts), counts.sum(axis=None)) == (3, 4)


@pytest.mark.parametrize("statistic", [metrics.confusion, metrics.bootstrap, metrics.reliability])
@pytest.mark.parametrize("column", ["method", "test"])
def test_methods_and_settings_are_never_pooled(statistic, column):
    table = pd.concat(guesses(i).assign(**{column: i, "p(a)": 0.5}) for i in range(2))
    with pytest.raises(ValueError, match=f"differ in '{column}'"):
        statistic(table)


def test_bootstrap_matches_the_binomial_and_repeats_add_nothing():
    table = guesses(1, n=1000)
    found = metrics.bootstrap(table).loc["accuracy"]
    exact = binomtest(round(found["score"] * 1000), 1000).proportion_ci()
    assert found[["low", "high"]].tolist() == pytest.approx(exact, abs=0.006)
    copies = metrics.bootstrap(pd.concat([table] * 4)).loc["accuracy"]
    assert copies.tolist() == pytest.approx(found.tolist())


@pytest.mark.parametrize("right", [0.6, 0.9, 1])
@pytest.mark.parametrize("patients", [1, 2, 12, 300])
def test_no_interval_is_narrower_than_wilsons(patients, right):
    table = guesses(2, right=right).assign(group=np.arange(300) % patients)
    found = metrics.bootstrap(table, 200).loc["accuracy"]
    low, high = binomtest(round(found["score"] * 300), 300).proportion_ci(method="wilson")
    assert found["low"] <= low and high <= found["high"] + 1e-12
    assert patients > 1 or (found["low"], found["high"]) == (0, 1)


def simulate(rng, patients, each, accuracy, likeness):
    """Each patient has an accuracy of their own, the closer to the mean the more alike they are."""
    group = np.arange(patients).repeat(each)
    own = rng.beta(likeness * accuracy, likeness * (1 - accuracy), patients)[group]
    truth = rng.choice(3, len(group), p=[0.7, 0.2, 0.1])
    predicted = np.where(rng.random(len(group)) < own, truth, (truth + 1) % 3)
    return pd.DataFrame({"truth": truth, "predicted": predicted, "group": group})


@pytest.mark.parametrize(
    "study", [(3, 60, 0.8, 10), (12, 30, 0.9, 5), (12, 30, 0.99, 1e6), (60, 1, 0.95, 1e6)], ids=str
)
def test_intervals_cover_the_true_scores(study):
    rng = np.random.default_rng(0)
    population = simulate(rng, 200_000, 1, *study[2:]).assign(method="m")
    true = metrics.scores(population).loc["m", metrics.HEADLINE]
    found = [metrics.bootstrap(simulate(rng, *study), 100) for _ in range(200)]
    coverage = np.mean([true.between(table["low"], table["high"]) for table in found], axis=0)
    assert coverage.min() > 0.95 - 2.5 * np.sqrt(0.95 * 0.05 / 200)


def test_overlap_of_known_masks():
    found = metrics.overlap(np.array([1, 1, 1, 0], bool), np.array([0, 1, 1, 1], bool))
    assert found == pytest.approx({"Dice": 2 / 3, "Jaccard": 1 / 2})


def test_feature_tukey_equals_statsmodels():
    rng = np.random.default_rng(0)
    labels = rng.choice(list("abcde"), 200, p=[0.5, 0.3, 0.1, 0.07, 0.03])
    shift = np.unique(labels, return_inverse=True)[1][:, None] * [0, 0.2, 0.5, 5]
    features = pd.DataFrame(rng.normal(size=(200, 4)) + shift).assign(flat=0.1)
    p = stats.tukey_features(features, labels)
    for column in range(4):
        expected = pairwise_tukeyhsd(features[column], labels).pvalues
        assert p[column].tolist() == pytest.approx(expected, abs=1e-4)
    assert np.allclose(p["flat"], 1)


def test_blocked_tukey_of_two_methods_is_the_paired_t_test():
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.normal(size=(8, 2)) + 5 * rng.normal(size=(8, 1)), columns=["a", "b"])
    found, expected = stats.tukey_blocked(scores).iloc[0], ttest_rel(scores["a"], scores["b"])
    assert found["p"] == pytest.approx(expected.pvalue)
    assert (found["low"], found["high"]) == pytest.approx(expected.confidence_interval())


def test_blocked_tukey_on_the_penicillin_yields_of_box_hunter_and_hunter():
    yields = [
        [89, 88, 97, 94],
        [84, 77, 92, 79],
        [81, 87, 87, 85],
        [87, 92, 89, 84],
        [79, 81, 80, 88],
    ]
    found = stats.tukey_blocked(pd.DataFrame(yields, columns=list("ABCD")))
    assert found["difference"].tolist() == pytest.approx([-1, -5, -2, -4, -1, 3])
    # The residual sum of squares is 226 on 12 degrees of freedom, and tables give q = 4.20.
    reach = 4.20 * np.sqrt(226 / 12 / 5)
    assert np.allclose(found["high"] - found["difference"], reach, atol=0.01)


def test_mcnemar_is_a_binomial_test_with_holms_correction():
    table = pd.concat(
        [guesses(i, right=r, method=f"m{i}") for i, r in enumerate([0.5, 0.55, 0.7], 1)]
    )
    found = stats.mcnemar(table)
    raw = [binomtest(a, a + b).pvalue for a, b in found[["only first", "only second"]].to_numpy()]
    holm = np.maximum.accumulate(np.sort(raw) * [3, 2, 1]).clip(max=1)
    assert np.sort(found["p"]) == pytest.approx(holm)
    accuracy = metrics.scores(table)["accuracy"]
    gap = (found["only first"] - found["only second"])[0] / 300
    assert gap == pytest.approx(accuracy["m1"] - accuracy["m2"])


def test_mcnemar_counts_a_repeated_cell_and_a_patient_once():
    table = pd.concat([guesses(1, right=0.5, method="a"), guesses(2, right=0.8, method="b")])
    once = stats.mcnemar(table)
    assert stats.mcnemar(pd.concat(table.assign(fold=k) for k in range(3))).equals(once)
    four_patients = stats.mcnemar(table.assign(group=table["id"] % 4))
    assert once["p"][0] < 1e-6 and four_patients["p"][0] == pytest.approx(2 / 2**4)


def test_equivalence_needs_a_small_and_well_measured_difference():
    wobble = pd.Series(np.random.default_rng(0).normal(size=30))
    assert stats.equivalence(0.01 * wobble, 0 * wobble, 0.02) < 0.001
    assert stats.equivalence(0.01 * wobble + 0.03, 0 * wobble, 0.02) > 0.5
    assert stats.equivalence(0.3 * wobble, 0 * wobble, 0.02) > 0.1


def test_scores_of_some_classes_count_mistakes_from_all():
    table = guesses(0)
    expected = peer.f1_score(table["truth"], table["predicted"], labels=["c", "d"], average="macro")
    assert metrics.scores(table, classes=["d", "c", "z"])["macro F1"].item() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("seed", range(5))
def test_two_methods_share_a_letter_exactly_when_they_are_not_told_apart(seed):
    pairs = pd.DataFrame(combinations("uvwxyz", 2), columns=["first", "second"])
    pairs["p"] = np.random.default_rng(seed).uniform(0, 0.1, len(pairs))
    letters = stats.letters(pairs).map(set)
    shared = [bool(letters[a] & letters[b]) for a, b, _ in pairs.to_numpy()]
    assert shared == list(pairs["p"] >= 0.05) and all(letters) and "a" in letters["u"]


def test_referral_equals_dropping_the_least_confident_cells():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"confidence": rng.random(200), "truth": 1})
    table["predicted"] = (rng.random(200) < table["confidence"]).astype(int)
    found = metrics.referral(table).set_index("passed")
    kept, wrong = table.nlargest(160, "confidence"), table["predicted"].eq(0).sum()
    assert found.loc[0.2, "error"] == pytest.approx(kept["predicted"].eq(0).mean())
    assert found.loc[0.2, "caught"] == pytest.approx(1 - kept["predicted"].eq(0).sum() / wrong)
    assert found.loc[0].tolist() == [wrong / 200, 0]
