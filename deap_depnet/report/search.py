"""What the search did: its section of the report, and its sentences in the methods paragraph."""

from deap_depnet.estimators.stages import Fused
from deap_depnet.fusion.teams import MOST_MEMBERS
from deap_depnet.report.figures import folds_figure
from deap_depnet.report.sections import Listing, Note, Picture, Section, Written
from deap_depnet.search.fusion import THOROUGH
from deap_depnet.study.analysis import Analysis

_MEMBERS_SHOWN = 4


def search_section(analysis: Analysis) -> Section:
    fits = [*analysis.evolved.choices, analysis.choices]
    logbooks = [(own.structure or own.selections[0]).logbook for own in fits]
    final = analysis.choices.structure
    if isinstance(final, Fused):
        parts = _fusion_parts(final, _loss_name(analysis))
        figure = folds_figure(logbooks, "min", f"lowest inner {_loss_name(analysis)}")
    else:
        parts, figure = [], folds_figure(logbooks, "max", "best fitness")
    note = (
        "These are search scores, from the participants that guided the search. They are not "
        "scores to expect on new participants."
    )
    picture = Picture("generations", figure, "Best fitness by generation")
    return Section("The search", [*parts, Note(note), picture])


def _loss_name(analysis: Analysis) -> str:
    return {"cross_entropy": "Brier loss", "squared_error": "squared error"}[
        analysis.data.label.loss
    ]


def _fusion_parts(search: Fused, loss: str) -> list[str | Listing]:
    fusion = search.fusion
    story = (
        f"For the saved model, the search tried {search.evaluations} networks and averaged the "
        f"{len(fusion.members)} below, which are listed in the order that they joined. Their "
        f"average has an inner {loss} of {fusion.loss:.3f}, against {search.score:.3f} for the "
        "best network alone. The saved model is one network that learned to answer as it does."
    )
    header = ["Network", "Epochs", "Weight decay", "Temperature", f"Inner {loss}"]
    rows = [
        [
            member.recipe.summary(),
            member.recipe.epochs,
            Written(member.recipe.weight_decay, "{:g}"),
            Written(member.temperature, "{:.2f}"),
            Written(member.loss, "{:.3f}"),
        ]
        for member in fusion.members
    ]
    return [story, Listing("members", header, rows, shown=_MEMBERS_SHOWN)]


def search_methods(analysis: Analysis) -> str:
    return _compact(analysis) if analysis.settings.preset == "compact" else _papers(analysis)


def _size(population: int, generations: int) -> str:
    return f"{population} individuals, {generations} generation{'s' * (generations != 1)}"


def _compact(analysis: Analysis) -> str:
    search = analysis.settings.compact
    features = "" if search.space.search == "structure" else "number of features, "
    thinned = search.space.search != "features" or search.space.max_connections
    return (
        f"A genetic algorithm ({_size(search.population, search.generations)}) evolved the "
        f"{features}preprocessing, shape and training of small networks. Each was calibrated by a "
        f"temperature on the inner folds, and survived by how much it lowered the inner "
        f"{_loss_name(analysis)} of the others' average. Up to {MOST_MEMBERS} were averaged and "
        "calibrated again. One network then learned that average's answers on the training rows "
        f"and on perturbed copies of them, for {THOROUGH.epochs(search.epochs)} full-batch epochs "
        f"of Adam{', during which its weakest connections were cut' if thinned else ''}."
    )


def _papers(analysis: Analysis) -> str:
    pipeline, papers = analysis.settings.pipeline(analysis.data), analysis.settings.papers
    stages = [
        f"selected {search.max_features} features by {search.fitness} fitness "
        f"({_size(search.population, search.generations)})"
        for search in pipeline.selection
    ]
    if pipeline.structure:
        search = papers.structure
        stages.append(
            f"evolved the connections by inner {search.fitness.replace('_', ' ')} after "
            f"{search.training.epochs} epochs ({_size(search.population, search.generations)})"
        )
    return (
        f"Following Guo, a genetic algorithm {' and then '.join(stages)}. The network trained "
        f"with Adam for at most {papers.training.epochs} full-batch epochs."
    )
