"""`report.html`: one self-contained page with no scripts, and its figures and tables as files."""

import base64
from collections.abc import Callable

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from deap_depnet.report import features, panels, performance, search, wording
from deap_depnet.report.sections import Listing, Picture, Section
from deap_depnet.study.analysis import Analysis

MakeSection = Callable[[Analysis], Section | None]

_OF_CLASSES: list[MakeSection] = [
    performance.each_class,
    performance.probabilities,
    performance.participants_accuracy,
]
_OF_TASK: dict[str, list[MakeSection]] = {
    "classes": _OF_CLASSES,
    "ordinal": _OF_CLASSES,
    "regression": [performance.predicted_against_true, performance.participants_error],
}


def report_files(analysis: Analysis) -> dict[str, str | bytes]:
    """The content of each file, by its path in the run's folder."""
    # Each gives None where it does not apply.
    makers = [
        performance.overview,
        performance.decisions,
        panels.panels_section,
        features.feature_sets,
        *_OF_TASK[analysis.data.label.task],
        features.chosen_features,
        panels.search_section if analysis.panel_stage else search.search_section,
        features.final_network,
    ]
    sections = [section for make in makers if (section := make(analysis))]
    files: dict[str, str | bytes] = {"report.html": _page(analysis, sections)}
    for part in (part for section in sections for part in section.parts):
        if isinstance(part, Picture):
            files[f"figures/{part.name}.svg"] = part.svg
        elif isinstance(part, Listing):
            files[f"tables/{part.name}.csv"] = part.csv()
    return files


def _page(analysis: Analysis, sections: list[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("deap_depnet", "report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["kind"] = lambda value: type(value).__name__
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("report.html").render(
        data=analysis.data,
        gaps=int(np.isnan(analysis.data.X).sum()),
        good=analysis.verdict.above_chance,
        headline=wording.headline(analysis),
        verdict=wording.verdict(analysis),
        cautions=wording.cautions(analysis),
        hints=wording.hints(analysis),
        sections=sections,
        paragraph=wording.methods(analysis),
    )
