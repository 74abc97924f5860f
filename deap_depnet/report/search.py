"""What the search did: its section of the report, and its sentences in the methods paragraph."""

from deap_depnet.report.figures import folds_figure
from deap_depnet.report.sections import Note, Picture, Section
from deap_depnet.study.analysis import Analysis


def search_section(analysis: Analysis) -> Section:
    fits = [*analysis.evolved.choices, analysis.choices]
    logbooks = [(own.structure or own.selections[0]).logbook for own in fits]
    if analysis.settings.preset == "compact":
        figure = folds_figure(logbooks, "min", "lowest inner Brier loss")
    else:
        figure = folds_figure(logbooks, "max", "best fitness")
    note = (
        "These are search scores, from the participants that guided the search. They are not "
        "scores to expect on new participants."
    )
    picture = Picture("generations", figure, "Best fitness by generation")
    return Section("The search", [Note(note), picture])


def search_methods(analysis: Analysis) -> str:
    return _compact(analysis) if analysis.settings.preset == "compact" else _papers(analysis)


def _size(population: int, generations: int) -> str:
    return f"{population} individuals, {generations} generation{'s' * (generations != 1)}"


def _compact(analysis: Analysis) -> str:
    search = analysis.settings.compact
    varied = {
        "both": "features, hidden units, connections",
        "features": "features",
        "structure": "hidden units, connections",
    }[search.space.search]
    thinned = search.space.search != "features" or search.space.max_connections
    return (
        f"A genetic algorithm ({_size(search.population, search.generations)}) evolved a network's "
        f"{varied} and hyperparameters. Parents were chosen by their inner Brier loss, and "
        "survivors by NSGA-II on that loss and the numbers of connections and features. Each "
        f"network trained for {search.epochs} full-batch epochs of Adam"
        f"{', during which its weakest connections were cut' if thinned else ''}."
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
