"""The whole study of one table: held-out scores, baselines, a permutation test, a final model."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from deap_depnet.data import Dataset, group_folds
from deap_depnet.data.wild import WildCells, wild_cells
from deap_depnet.estimators import Choices
from deap_depnet.estimators.base import Predictor
from deap_depnet.estimators.panels import PanelNetwork
from deap_depnet.estimators.searches import Searches
from deap_depnet.evaluation import Estimate, Evaluation, compare, evaluate, judge
from deap_depnet.evaluation.carriers import Carriers, carriers
from deap_depnet.evaluation.permutation import FOLDS, PermutationTest, permutation_test
from deap_depnet.evaluation.protocols import seeded
from deap_depnet.evaluation.verdict import Verdict
from deap_depnet.networks import Architecture
from deap_depnet.runtime.store import Store
from deap_depnet.runtime.tasks import Progress, Step, run_tasks
from deap_depnet.study.panels import PanelScores, panel_curve, panel_methods, run_panel
from deap_depnet.study.sets import SetScores, set_methods, set_scores
from deap_depnet.study.settings import EVOLVED, Settings

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP

# Given a phase's title, opens something that can be told of its progress.
Phases = Callable[[str], AbstractContextManager[Progress | None]]


@dataclass(frozen=True)
class Analysis:
    """`model` is trained on all rows, with those `choices`. The scores are the procedure's."""

    data: Dataset
    settings: Settings
    evolved: Evaluation
    baselines: dict[str, Evaluation]
    test: PermutationTest | None
    choices: Choices
    model: "MaskedMLP"
    sets: SetScores | None = None
    panels: Sequence[PanelScores] = ()

    @property
    def methods(self) -> dict[str, Evaluation]:
        return {EVOLVED: self.evolved, **self.baselines}

    @property
    def panel_stage(self) -> PanelNetwork | None:
        """The stage that the model comes from, if that is a panel's."""
        return run_panel(self.data, self.settings)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.evolved, self.settings.metric, self.test)

    @cached_property
    def carriers(self) -> Carriers | None:
        """Up to three columns that give most of the result alone, and may be a leak."""
        if not self.verdict.above_chance:
            return None
        folds = group_folds(self.data, self.settings.outer_folds, self.settings.seed)
        return carriers(self.evolved, folds)

    @cached_property
    def wild_cells(self) -> WildCells:
        return wild_cells(self.data, self.settings.scaling)

    @property
    def dense_connections(self) -> int:
        hidden = self.settings.compact.space.hidden
        return Architecture(self.data.X.shape[1], hidden, self.data.label.outputs).connections

    @cached_property
    def gains(self) -> dict[str, Estimate]:
        """Over each baseline: in accuracy, or in R² for a measurement."""
        return {name: compare(self.evolved, other) for name, other in self.baselines.items()}

    @cached_property
    def participant_metrics(self) -> dict[str, dict[str, Estimate]]:
        """For each method, if every participant has one label and some have several rows."""
        if len(self.data.participants) == len(self.data):
            return {}
        found = {name: own.participant_metrics() for name, own in self.methods.items()}
        return {name: own for name, own in found.items() if own}

    @property
    def labels_vary_within_participants(self) -> bool:
        """Whether they do for most participants."""
        data = self.data
        pairs = set(zip(data.groups.tolist(), data.y.tolist(), strict=True))
        varied = sum(count > 1 for count in Counter(who for who, _ in pairs).values())
        return 2 * varied > len(data.participants)


def analyse(
    data: Dataset,
    settings: Settings,
    store: Store | None = None,
    phases: Phases = lambda title: nullcontext(),
) -> Analysis:
    settings.require_fit_for(data)
    if settings.relative:
        data = data.with_relative()
    ours, baselines, test = settings.pipeline(data), settings.baselines(data), None
    methods = {EVOLVED: ours} | baselines | set_methods(data, settings.quick_pipeline())
    methods |= panel_methods(data, settings)
    options: Any = {"folds": settings.outer_folds, "seed": settings.seed}
    with phases("Searching in each held-out fold") as progress:
        found = evaluate(
            data, methods, checkpoint=store and store.part("nested"), progress=progress, **options
        )
    with phases("Searching for the final model") as progress:
        final = _fitted(seeded(ours, settings.seed), data, store, progress)
        panels = panel_curve(data, settings, found)
    if settings.permutations:
        with phases("Repeating on shuffled labels") as progress:
            test = permutation_test(
                data,
                ours,
                settings.metric or found[EVOLVED].scoring.default,
                settings.permutations,
                folds=min(FOLDS, settings.outer_folds or FOLDS),
                seed=settings.seed,
                store=store and store.part("permuted"),
                progress=progress,
            )
    return Analysis(
        data,
        settings,
        found[EVOLVED],
        {name: found[name] for name in baselines},
        test,
        final.choices_,
        final.model_,
        set_scores(data, found),
        panels,
    )


def _fitted(
    method: Predictor, data: Dataset, store: Store | None, progress: Progress | None
) -> Predictor:
    """The method fitted to all rows, in this process. Only its searches are saved."""

    def task(data: Dataset, saved: Searches | None) -> Iterator[Step]:
        searches = saved or Searches()
        yield from (Step(share, searches.saved) for share in method.fit_steps(data, searches))
        yield Step(1, searches.saved)

    searches = run_tasks({"final": task}, data, store, progress)["final"]
    if not hasattr(method, "models_"):  # an earlier run finished the task
        list(task(data, searches))
    return method
