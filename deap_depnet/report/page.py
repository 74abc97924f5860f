"""`report.html`: one self-contained page, with no scripts."""

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.report import wording
from deap_depnet.report.drawing import MOST_LINES, MOST_NAMES, network_figure
from deap_depnet.report.figures import estimates_figure, figure_uri, folds_figure
from deap_depnet.study.analysis import Analysis
from deap_depnet.study.settings import EVOLVED


def render_report(analysis: Analysis) -> str:
    environment = Environment(
        loader=PackageLoader("deap_depnet", "report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["points"] = wording.points
    data, evolved = analysis.data, analysis.evolved
    methods = {EVOLVED: evolved, **analysis.baselines}
    used, importance = evolved.feature_frequency(), evolved.feature_importance()
    missing = dict(zip(data.feature_names, np.isnan(data.X).sum(axis=0).tolist(), strict=True))
    sizes = np.unique(data.groups, return_counts=True)[1].tolist()

    verdict = analysis.verdict
    searches = [own.structure or own.selections[0] for own in [*evolved.choices, analysis.choices]]
    minimised = analysis.settings.preset == "compact"
    figures = {
        "estimates": estimates_figure(
            {name: found.metric(verdict.metric) for name, found in methods.items()},
            verdict.chance,
            METRICS[verdict.metric].title,
        ),
        "network": network_figure(analysis.model),
        "generations": folds_figure(
            [search.logbook for search in searches],
            *(("min", "lowest inner Brier loss") if minimised else ("max", "best fitness")),
        ),
    }
    return environment.get_template("report.html").render(
        analysis=analysis,
        data=data,
        evolved=evolved,
        methods=methods,
        headline=wording.headline(analysis),
        verdict=wording.verdict(analysis),
        cautions=wording.cautions(analysis),
        paragraph=wording.methods(analysis),
        figures={name: figure_uri(figure) for name, figure in figures.items()},
        class_metrics=evolved.class_estimates(),
        confusion=evolved.confusion().astype(int).tolist(),
        participants=list(zip(evolved.by_participant().items(), sizes, strict=True)),
        features=sorted(data.feature_names, key=lambda name: (-used[name], -importance[name])),
        used=used,
        importance=importance,
        missing=missing,
        in_model=set(analysis.model.feature_names),
        metrics={name: METRICS[name] for name in evolved.metrics()},
        most_names=MOST_NAMES,
        most_lines=MOST_LINES,
    )
