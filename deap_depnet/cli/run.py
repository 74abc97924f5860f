"""`depnet run` and `depnet demo`."""

from pathlib import Path
from typing import Any

from deap_depnet.cli import experiment
from deap_depnet.cli.console import progress, say
from deap_depnet.data import Dataset, synthetic_study
from deap_depnet.data.loading import Table, read_table, table_options
from deap_depnet.data.provenance import save_provenance
from deap_depnet.errors import InputError
from deap_depnet.files import write_atomically
from deap_depnet.report import wording
from deap_depnet.report.tables import csv_text
from deap_depnet.study.analysis import Analysis, analyse
from deap_depnet.study.migration import restate_run, reuse_folds
from deap_depnet.study.settings import Settings
from deap_depnet.study.settings_file import as_tables, read_settings, write_settings
from deap_depnet.study.summary import summary
from deap_depnet.validation import updated

_QUICK_SIZE = {"population": 6, "generations": 1}
QUICK = {
    "compact": _QUICK_SIZE,
    "papers": {"selection": {"population": 20, "generations": 20}, "structure": _QUICK_SIZE},
}


def run_demo(out: Path, seed: int | None, threads: int | None, quick: bool) -> None:
    settings = updated(updated(Settings(), QUICK if quick else {}), {"seed": seed})
    data = synthetic_study()
    data.feature_sets = {name: data.feature_sets[name] for name in ("GSR", "ST", "PD")}
    _run(data, None, {}, settings, out, threads)


def run_table(
    files: list[Path],
    options: dict[str, Any],
    settings_path: Path | None,
    changes: dict[str, Any],
    out: Path,
    threads: int | None,
    quick: bool,
) -> None:
    """Later sources win: the defaults, the settings file, --quick, then the options."""
    saved = read_settings(settings_path) if settings_path else {}
    saved_options = saved.pop("table", {})
    if not isinstance(saved_options, dict):
        raise InputError("the setting table must be a [table]")
    if "independent_rows" in options:
        saved_options = {k: v for k, v in saved_options.items() if not k.startswith("group")}
    if "group" in options:
        saved_options.pop("independent_rows", None)
    options, settings = saved_options | options, Settings()
    for source in (saved, QUICK if quick else {}, changes):
        settings = updated(settings, source)
    table = read_table(files, table_options(options))
    table.refuse_leaks()
    _run(table.data, table, options, settings, out, threads)


def _run(
    data: Dataset,
    table: Table | None,
    options: dict[str, Any],
    settings: Settings,
    out: Path,
    threads: int | None,
) -> None:
    """The `data` came from a `table` that was read with the `options`, or else is the demo's."""
    say(f"Data: {data.summary()}.")
    settings.require_fit_for(data)
    tables = as_tables(settings)
    if settings.preset == "compact":
        del tables["papers"]
    identity = {"data": data, "sets": data.feature_sets, **tables}
    with experiment.begin(
        out, identity, threads, synthetic=data.synthetic, from_version_1=restate_run
    ) as run:
        record = {"data_sha256": data.digest(), "synthetic": data.synthetic}
        notes = {"table": options, "record": record | experiment.versions()}
        write_settings(out / "settings.toml", tables | notes)
        reuse_folds(data, settings, run.store)
        analysis = analyse(data, settings, run.store, progress)
        _save(analysis, out)
        if table is not None:
            save_provenance(out, table, analysis.model.columns)
        headline = wording.headline(analysis)
        lines = [
            headline,
            *wording.verdict(analysis),
            *wording.cautions(analysis),
            *wording.hints(analysis),
        ]
        say("\n".join(["", *lines, "", f"Report: {out / 'report.html'}"]))
        run.finish({"verdict": headline, **summary(analysis), "data_sha256": data.digest()})


def _save(analysis: Analysis, out: Path) -> None:
    from deap_depnet.networks.storage import save_model
    from deap_depnet.report.page import report_files

    save_model(analysis.model, out / "model")
    predictions = analysis.evolved.predictions()
    rows = predictions.to_numpy(dtype=object).tolist()
    write_atomically(out / "predictions.csv", csv_text([list(predictions), *rows]))
    for name, content in report_files(analysis).items():
        write_atomically(out / name, content)
