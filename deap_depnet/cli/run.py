"""`depnet run` and `depnet demo`."""

import shlex
from pathlib import Path
from typing import Any

from deap_depnet.cli import experiment
from deap_depnet.cli.console import progress, say
from deap_depnet.cli.settings_file import as_tables, read_settings, updated, write_settings
from deap_depnet.data import Dataset, load, synthetic_study
from deap_depnet.data.columns import drop_options
from deap_depnet.data.leaks import label_copies
from deap_depnet.data.loading import TableOptions
from deap_depnet.data.sheets import name_key
from deap_depnet.errors import InputError, listing
from deap_depnet.evaluation.analysis import analyse, check_analysable
from deap_depnet.evaluation.settings import Settings
from deap_depnet.files import write_atomically
from deap_depnet.report import wording

_QUICK_SIZE = {"population": 6, "generations": 1}
QUICK = {
    "compact": _QUICK_SIZE,
    "papers": {"selection": {"population": 20, "generations": 20}, "structure": _QUICK_SIZE},
}


def run_demo(out: Path, seed: int | None, threads: int | None, quick: bool) -> None:
    settings = updated(updated(Settings(), QUICK if quick else {}), {"seed": seed})
    _run(synthetic_study(), settings, {}, out, threads)


def run_table(
    files: list[Path],
    table: dict[str, Any],
    settings_path: Path | None,
    changes: dict[str, Any],
    out: Path,
    threads: int | None,
    quick: bool,
) -> None:
    """Later sources win: the defaults, the settings file, --quick, then the options."""
    saved = read_settings(settings_path) if settings_path else {}
    saved_table = saved.pop("table", {})
    if not isinstance(saved_table, dict):
        raise InputError("the setting table must be a [table]")
    table = saved_table | table
    settings = Settings()
    for source in (saved, QUICK if quick else {}, changes):
        settings = updated(settings, source)
    options = updated(TableOptions(), {k: v for k, v in table.items() if k != "trust"}, "table.")
    data = load(files, **vars(options))
    trusted = {name_key(str(name)) for name in table.get("trust", ())}
    if copies := [name for name in label_copies(data) if name_key(name) not in trusted]:
        raise InputError(
            f"the feature {listing(copies)} copies the label, or part of it; pass "
            f"{drop_options(copies)}, or --trust {shlex.quote(copies[0])} if it is a real "
            "measurement that new participants will have"
        )
    _run(data, settings, table, out, threads)


def _run(
    data: Dataset, settings: Settings, table: dict[str, Any], out: Path, threads: int | None
) -> None:
    say(f"Data: {data.summary()}.")
    check_analysable(data)
    if settings.device != "cpu":
        from deap_depnet.training import require_device

        require_device(settings.device)
    tables = as_tables(settings)
    if settings.preset == "compact":
        del tables["papers"]
    with experiment.experiment_runner(out, {"data": data.digest(), **tables}, threads) as runner:
        record = {
            "data_sha256": data.digest(),
            "synthetic": data.synthetic,
            **experiment.versions(),
        }
        write_settings(out / "settings.toml", tables | {"table": table, "record": record})
        analysis = analyse(data, settings, runner, progress)

        from deap_depnet.networks.storage import save_model
        from deap_depnet.report.page import render_report

        save_model(analysis.model, out / "model")
        write_atomically(out / "report.html", render_report(analysis))
        lines = [
            wording.headline(analysis),
            *wording.verdict(analysis),
            *wording.cautions(analysis),
        ]
        say("\n".join(["", *lines, "", f"Report: {out / 'report.html'}"]))
        result = {"verdict": lines[0], **analysis.summary()}
        experiment.finish(out, result, data.synthetic, len(runner.workers))
