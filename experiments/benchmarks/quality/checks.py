"""Generated tables whose truth is known: are planted features found, and does noise give chance?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from deap_depnet import Dataset, synthetic_study
from deap_depnet.report.tables import Table

from public_tables import Problem, make_problem
from quality.running import Result

CHECKED_METHODS = ("ours", "ours (4)", "our selector (4) + SVM", "forward selection (4) + SVM")
PLANTED = "8 planted signals, each with a twin"
XOR = "An XOR pair among 50 noise features"
SHUFFLED = "Shuffled labels, where chance is 25%"


@dataclass(frozen=True)
class Check:
    """Each of the `signals` lists the features that carry it. Any other feature is noise."""

    title: str
    problem: Problem
    signals: Sequence[Sequence[int]]


def xor_table(seed: int) -> tuple[Dataset, list[int]]:
    """The label says whether two features differ in sign, so neither tells anything alone."""
    rng = np.random.default_rng(seed)
    X, pair = rng.normal(size=(400, 52)), rng.choice(52, 2, replace=False).tolist()
    y = (X[:, pair].prod(axis=1) < 0).astype(int)
    return Dataset(X, y, np.arange(len(X)) // 20, synthetic=True), pair


def make_checks(seed: int, folds: int, shuffles: int) -> list[Check]:
    study = synthetic_study(seed=seed)
    twins = zip(study.feature_sets["informative"], study.feature_sets["redundant"], strict=True)
    signals = [[study.feature_names.index(name) for name in pair] for pair in twins]
    xor, pair = xor_table(seed)
    shuffled = [study.shuffle_labels([seed, number]) for number in range(shuffles)]
    return [
        Check(PLANTED, make_problem("planted", study, seed, folds), signals),
        Check(XOR, make_problem("xor", xor, seed, folds), [[feature] for feature in pair]),
        *(Check(SHUFFLED, make_problem("shuffled", data, seed, folds), []) for data in shuffled),
    ]


def findings(check: Check, result: Result) -> tuple[float, float, float]:
    """The accuracy in percent, and the folds' mean numbers of signals and noise features chosen."""
    accuracy = 100 * np.mean(result.probabilities.argmax(axis=1) == check.problem.y)
    found = sum(result.features[:, signal].any(axis=1).mean() for signal in check.signals)
    carriers = [feature for signal in check.signals for feature in signal]
    return accuracy, found, np.delete(result.features, carriers, axis=1).sum(axis=1).mean()


def checks_table(checks: Sequence[Check], results: Mapping[str, Sequence[Result]]) -> Table:
    """`results` has, for each method, one result for each check."""
    rows = []
    for title in (PLANTED, XOR, SHUFFLED):
        for method, own in results.items():
            pairs = zip(checks, own, strict=True)
            runs = [findings(check, result) for check, result in pairs if check.title == title]
            rows.append([title, method, *(f"{value:.1f}" for value in np.mean(runs, axis=0))])
    header = ["check", "method", "accuracy, %", "signals found", "noise features used"]
    return Table("Checks on generated tables", header, rows)
