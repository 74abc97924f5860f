"""How few features are enough: the held-out scores of a panel of each size, and of all features."""

from dataclasses import dataclass, replace
from functools import cached_property

from deap_depnet.data import Dataset
from deap_depnet.estimators import CompactSearch, Pipeline
from deap_depnet.estimators.panels import PanelNetwork, panel_finder, stage_for
from deap_depnet.evaluation import Evaluation
from deap_depnet.evaluation.stability import frequencies, stability, stand_ins
from deap_depnet.study.settings import EVOLVED, Settings
from deap_depnet.training import Trainer
from deap_depnet.validation import updated


@dataclass(frozen=True)
class PanelScores:
    """One size of panel.

    Attributes:
        features: The panel that the search finds on all rows.
        stand_ins: For each of those, the features outside the panel that say much the same.
        scores: The held-out scores, for which each fold searched for its own panel.
    """

    features: list[str]
    stand_ins: dict[str, dict[str, float]]
    scores: Evaluation

    @property
    def size(self) -> int:
        return len(self.features)

    @cached_property
    def fold_panels(self) -> list[list[str]]:
        return [own.structure.features for own in self.scores.choices if own.structure]

    @property
    def frequency(self) -> dict[str, float]:
        """The share of folds that chose each feature: this panel's first, then any others."""
        return dict.fromkeys(self.features, 0.0) | frequencies(self.fold_panels)

    @property
    def stability(self) -> float | None:
        return stability(self.fold_panels, self.scores.data.X.shape[1])


def run_panel(data: Dataset, settings: Settings) -> PanelNetwork | None:
    """The stage that the run's own model comes from, if that is a panel's."""
    stage = stage_for(settings.pipeline(data).structure, data)
    return stage if isinstance(stage, PanelNetwork) else None


def panel_methods(data: Dataset, settings: Settings) -> dict[str, Pipeline]:
    """What to evaluate for `panel_curve`, besides the run's own method."""
    methods, everything = {}, data.X.shape[1]
    for size, name in _method_names(data, settings).items():
        if name != EVOLVED:
            stage = (
                _unlimited(data, settings) if size == everything else _stage(data, settings, size)
            )
            methods[name] = replace(settings.quick_pipeline(), structure=stage)
    return methods


def panel_curve(
    data: Dataset, settings: Settings, found: dict[str, Evaluation]
) -> list[PanelScores]:
    """From the smallest panel to all features."""
    names = _method_names(data, settings)
    if not names:
        return []
    # As `evaluate` would seed a pipeline, so each panel is the one that `max_features` gives.
    trainer = Trainer(data, settings.inner_folds, settings.scaling, seed=settings.seed % 2**32)
    curve, finder = [], panel_finder(trainer, settings.compact)
    for size, name in names.items():
        if size == data.X.shape[1]:
            curve.append(PanelScores(data.feature_names, {}, found[name]))
        else:
            features = data.select(finder.of_size(size).bits).feature_names
            others = stand_ins(data, features, settings.scaling)
            curve.append(PanelScores(features, others, found[name]))
    return curve


def _method_names(data: Dataset, settings: Settings) -> dict[int, str]:
    """The name of each size's method, smallest first. The run's own method serves for its size."""
    if not settings.panel_sizes:
        return {}
    everything, panel = data.X.shape[1], run_panel(data, settings)
    names = {size: f"panel of {size}" for size in settings.panel_sizes if size < everything}
    names[everything] = "all features"
    if panel and panel.size:
        names[panel.size] = EVOLVED
    elif not panel and settings.preset == "compact" and not settings.choose_sets:
        names[everything] = EVOLVED
    return dict(sorted(names.items()))


def _stage(data: Dataset, settings: Settings, size: int) -> PanelNetwork:
    beside = tuple(own for own in settings.panel_sizes if own < data.X.shape[1])
    return PanelNetwork(settings.compact, size, beside)


def _unlimited(data: Dataset, settings: Settings) -> CompactSearch:
    """The search that `max_features` gives when it allows every feature."""
    if settings.compact.space.search == "structure":
        return settings.compact
    return updated(settings.compact, {"space": {"max_features": data.X.shape[1]}})
