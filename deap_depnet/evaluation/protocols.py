"""Score methods on held-out participants.

nested: every choice is made anew in each fold, from its training participants alone.
published: what the papers did. Searches see all participants, and training watches the held-out
ones. It flatters the result, and is here only to replicate them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise

from deap_depnet.data import Dataset, group_folds
from deap_depnet.errors import require_choice
from deap_depnet.evaluation.method import Context, Method, NewRows
from deap_depnet.evaluation.results import Evaluation
from deap_depnet.search.checkpoints import State
from deap_depnet.search.tasks import Journal, Runner

PROTOCOLS = ("nested", "published")


@dataclass(frozen=True)
class _Study:
    """What every task needs. It reaches each worker once."""

    data: Dataset
    methods: Mapping[str, Method]
    folds: int | None
    context: Context

    def labelled(self, shuffle: int | None) -> Dataset:
        return (
            self.data if shuffle is None else self.data.shuffle_labels([self.context.seed, shuffle])
        )

    def contexts(self, journal: Journal) -> list[tuple[str, Method, Context]]:
        efforts = [method.effort for method in self.methods.values()]
        spans = pairwise(done / sum(efforts) for done in accumulate(efforts, initial=0))
        return [
            (name, method, replace(self.context, journal=journal, span=span))
            for (name, method), span in zip(self.methods.items(), spans, strict=True)
        ]


def evaluate(
    data: Dataset,
    methods: Mapping[str, Method],
    protocol: str = "nested",
    *,
    folds: int | None = None,
    seed: int = 0,
    engine: str = "auto",
    device: str = "cpu",
    runner: Runner | None = None,
) -> dict[str, Evaluation]:
    """Every method on the same outer folds (see `group_folds`). Shared searches run once."""
    runner = runner or Runner()
    study = _Study(data, methods, folds, Context(seed, engine, device, runner.threads))
    return _evaluate(study, protocol, runner, [None])[0]


def evaluate_shuffled(
    data: Dataset,
    methods: Mapping[str, Method],
    shuffles: int,
    protocol: str = "nested",
    *,
    folds: int | None = None,
    seed: int = 0,
    engine: str = "auto",
    device: str = "cpu",
    runner: Runner | None = None,
) -> list[dict[str, Evaluation]]:
    """`evaluate` on so many label shuffles (see `Dataset.shuffle_labels`), all spread at once."""
    runner = runner or Runner()
    study = _Study(data, methods, folds, Context(seed, engine, device, runner.threads))
    return _evaluate(study, protocol, runner, range(1, shuffles + 1))


def design_on_all_rows(data: Dataset, method: Method, context: Context, runner: Runner) -> State:
    """The choices for a final model, which has no held-out rows and so no accuracy of its own."""
    study = _Study(data, {"final": method}, None, context)
    return runner.run({"final": partial(_design_on_all_rows, None)}, study)["final"]["final"]


def _evaluate(
    study: _Study, protocol: str, runner: Runner, shuffles: Sequence[int | None]
) -> list[dict[str, Evaluation]]:
    require_choice("protocol", protocol, PROTOCOLS)
    prefixes = {k: protocol + ("" if k is None else f"-shuffle{k}") for k in shuffles}
    designs: dict[str, State] = {}
    if protocol == "published":
        searches = {prefixes[k]: partial(_design_on_all_rows, k) for k in shuffles}
        designs = runner.run(searches, study)
    names = {
        k: [
            f"{prefixes[k]}-fold{fold}"
            for fold in range(len(group_folds(study.labelled(k), study.folds, study.context.seed)))
        ]
        for k in shuffles
    }
    tasks = {
        name: partial(_run_fold, k, fold, designs.get(prefixes[k]))
        for k in shuffles
        for fold, name in enumerate(names[k])
    }
    results = runner.run(tasks, study)
    return [
        {
            method: Evaluation(
                study.labelled(k),
                [results[name]["test"] for name in names[k]],
                [results[name]["methods"][method] for name in names[k]],
            )
            for method in study.methods
        }
        for k in shuffles
    ]


def _design_on_all_rows(shuffle: int | None, study: _Study, journal: Journal) -> State:
    data = study.labelled(shuffle)
    return {name: method.design(data, context) for name, method, context in study.contexts(journal)}


def _run_fold(
    shuffle: int | None, fold: int, designs: State | None, study: _Study, journal: Journal
) -> State:
    """`designs` come from all rows under the published protocol, and are None under the nested."""
    data = study.labelled(shuffle)
    train_rows, test = journal.step(
        "rows", lambda: group_folds(data, study.folds, study.context.seed)[fold]
    )
    train = data.take(train_rows)
    new = NewRows(data.X[test], data.groups[test], None if designs is None else data.codes[test])
    results = {}
    for name, method, context in study.contexts(journal):
        step = f"predict {name}"
        if step not in journal.entries:
            design = method.design(train, context) if designs is None else designs[name]
            journal.step(step, partial(method.predict, design, train, new, context))
        journal.advance(context.span[1])
        result = journal.entries[step]
        # A permutation test has thousands of folds, and needs nothing but their predictions.
        results[name] = result if shuffle is None else {"probabilities": result["probabilities"]}
    return {"test": test, "methods": results}
