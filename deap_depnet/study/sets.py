"""What each set of features, such as one sensor's, is worth: alone, and to the others."""

from dataclasses import dataclass, replace

from deap_depnet.data import Dataset
from deap_depnet.estimators import Pipeline
from deap_depnet.evaluation import Evaluation

_TOGETHER = "all sets"


@dataclass(frozen=True)
class SetScores:
    """One model's scores on all features `together`, on each set `alone`, and `without` each."""

    together: Evaluation
    alone: dict[str, Evaluation]
    without: dict[str, Evaluation]


def set_methods(data: Dataset, model: Pipeline) -> dict[str, Pipeline]:
    """What to evaluate for `set_scores`. There is nothing to ask of a set that has everything."""
    methods = {}
    for name, members in data.feature_sets.items():
        others = [feature for feature in data.feature_names if feature not in members]
        if members and others:
            methods[f"{name} alone"] = replace(model, features=tuple(members))
            methods[f"without {name}"] = replace(model, features=tuple(others))
    return {_TOGETHER: model, **methods} if methods else {}


def set_scores(data: Dataset, found: dict[str, Evaluation]) -> SetScores | None:
    names = [name for name in data.feature_sets if f"{name} alone" in found]
    if not names:
        return None
    alone = {name: found[f"{name} alone"] for name in names}
    return SetScores(found[_TOGETHER], alone, {name: found[f"without {name}"] for name in names})
