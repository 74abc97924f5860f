"""`report.html`: one self-contained page, with no scripts."""

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from deap_depnet.evaluation.analysis import Analysis
from deap_depnet.evaluation.settings import EVOLVED
from deap_depnet.report import wording
from deap_depnet.report.drawing import MOST_LINES, MOST_NAMES, network_figure
from deap_depnet.report.figures import accuracies_figure, figure_uri, folds_figure, front_figure


def render_report(analysis: Analysis) -> str:
    environment = Environment(
        loader=PackageLoader("deap_depnet", "report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["points"] = wording.points
    data, evolved = analysis.data, analysis.evolved
    methods = {EVOLVED: evolved, **analysis.baselines}
    used, importance = analysis.fold_means("used"), analysis.fold_means("importance")
    missing = dict(zip(data.feature_names, np.isnan(data.X).sum(axis=0).tolist(), strict=True))
    sizes = np.unique(data.groups, return_counts=True)[1].tolist()

    designs = [*(fold["design"] for fold in evolved.folds), analysis.design]
    searches = [design["structure"] or design["selections"][0] for design in designs]
    final = searches[-1]
    has_front = "front" in final
    figures = {
        "accuracies": accuracies_figure(
            {k: v.estimate for k, v in methods.items()}, evolved.chance
        ),
        "network": network_figure(analysis.model),
        "generations": folds_figure(
            [search["logbook"] for search in searches],
            *(("min", "lowest inner Brier loss") if has_front else ("max", "best fitness")),
        ),
    }
    if has_front:
        figures["front"] = front_figure(final["front"], np.array(final["picked"]))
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
        kept_reference=[search.get("is_reference") for search in searches],
        training=analysis.design["job"]["training"],
        most_names=MOST_NAMES,
        most_lines=MOST_LINES,
    )
