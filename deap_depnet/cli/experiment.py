"""The options and steps that the command and every experiment script share."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from deap_depnet import __version__
from deap_depnet.cli.console import (
    AlreadyFinished,
    progress,
    run_program,
    say,
    warn_of_idle_workers,
)
from deap_depnet.errors import InputError
from deap_depnet.files import write_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from deap_depnet.data import Dataset
    from deap_depnet.evaluation import Evaluation
    from deap_depnet.report.tables import Table
    from deap_depnet.runtime.store import Identity, Store

RESULT_VERSION = 2

Data = Annotated[
    Path | None, typer.Option(help="The study's folder. Without it, synthetic data is used.")
]
Out = Annotated[Path, typer.Option(help="A new folder for the results, or one to resume.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes every random choice.")]
Quick = Annotated[bool, typer.Option("--quick", help="A much smaller run, for a first look.")]
Threads = Annotated[
    int | None, typer.Option(min=1, help="Every core by default. Ignored under SCOOP.")
]
Signals = Annotated[str, typer.Option(help="Some of GSR, ST, PD and ALL, with commas between.")]
Hidden = Annotated[str, typer.Option(help="The hidden layers' widths, with commas between.")]


def run_script(main: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    run_program(app)


def study_or_synthetic(folder: Path | None) -> "Dataset":
    from deap_depnet.data import load, synthetic_study

    if folder is not None and not folder.is_dir():
        raise InputError(f"there is no folder {folder}; --data takes the study's folder")
    data = synthetic_study() if folder is None else load(folder)
    say(f"Data: {data.summary()}.")
    return data


def signal_names(text: str) -> list[str]:
    """The value of `--signals`, in the study's order."""
    known, names = ("GSR", "ST", "PD", "ALL"), {name.strip() for name in text.upper().split(",")}
    if not names <= set(known):
        raise InputError(f"--signals takes some of {','.join(known)}, not {text!r}")
    return [name for name in known if name in names]


def widths(text: str) -> tuple[int, ...]:
    """The value of `--hidden`."""
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise InputError(f"--hidden takes widths such as 100,50, not {text!r}")
    return tuple(map(int, text.split(",")))


def versions() -> dict[str, str]:
    libraries = ("deap", "numba", "numpy", "scikit-learn", "scoop", "torch")
    return {"deap_depnet": __version__} | {name: metadata.version(name) for name in libraries}


@dataclass(frozen=True)
class Run:
    """A claimed folder; see `begin`. Its tables and figures say if they are not for real."""

    out: Path
    store: "Store"
    synthetic: bool
    quick: bool
    extent: object = None

    @property
    def mark(self) -> str:
        marks = {"synthetic data": self.synthetic, "quick run": self.quick}
        return ", ".join(mark for mark, applies in marks.items() if applies)

    def evaluate(
        self, data: "Dataset", methods: Mapping[str, Any], protocol: Any = "nested", seed: int = 0
    ) -> dict[str, "Evaluation"]:
        """`evaluate`, saved in this folder and with a progress bar."""
        from deap_depnet.evaluation import evaluate

        started, part = time.monotonic(), self.store.part(protocol)
        with progress(f"{protocol.capitalize()} protocol") as update:
            found = evaluate(data, methods, protocol, seed=seed, checkpoint=part, progress=update)
        say(f"That took {time.monotonic() - started:.0f} s.")
        return found

    def save_tables(self, tables: Mapping[str, "Table"]) -> None:
        """The last is shown too."""
        for name, table in tables.items():
            table.save(self.out / name, self.mark)
        say(f"\n{(self.out / list(tables)[-1]).with_suffix('.md').read_text(encoding='utf-8')}")

    def save_figures(self, figures: Mapping[str, "Figure"]) -> None:
        from deap_depnet.report.figures import save_figure

        for name, figure in figures.items():
            save_figure(figure, self.out / f"{name}.png", self.mark)

    def finish(self, result: dict[str, Any]) -> None:
        """Write `result.json`. It comes last, so a folder that has one holds a finished run."""
        from deap_depnet.runtime.spreading import workers_seen

        warn_of_idle_workers(len(workers_seen))
        say(f"Workers that evaluated: {max(len(workers_seen), 1)}.")
        files = [path.relative_to(self.out).as_posix() for path in self.out.rglob("*.*")]
        made = [name for name in files if not name.startswith((".", "checkpoints/", "version-1/"))]
        self.store.save("finished", (self.extent, [*made, "result.json"]))
        content = result | {"synthetic": self.synthetic, "versions": versions()}
        write_json(self.out / "result.json", "result", RESULT_VERSION, content)
        say(f"Finished. The results{f' ({self.mark})' if self.mark else ''} are in {self.out}")


@contextmanager
def begin(
    out: Path,
    identity: "Identity",
    threads: int | None,
    *,
    synthetic: bool,
    quick: bool = False,
    extent: object = None,
    from_version_1: Callable[["Identity"], "Identity"] = dict,
) -> Iterator[Run]:
    """Claim the folder `out` for the work that `identity` describes, or resume it there.

    If it has finished, to the same `extent`, and all of its files are there, say so and stop.
    """
    from deap_depnet.runtime.cores import using_threads
    from deap_depnet.runtime.identity import describe
    from deap_depnet.runtime.spreading import workers_seen
    from deap_depnet.runtime.store import open_store, require_same

    identity = identity | {"quick": quick}

    def unless_finished(earlier: "Identity") -> "Identity":
        if (out / "result.json").exists():
            require_same(out, from_version_1(earlier), describe(identity), whole=False)
            raise AlreadyFinished(
                f"This run has already finished, under release 0.1.0. Its results are in {out}; "
                "to have any of them made anew, choose another folder."
            )
        return from_version_1(earlier)

    with open_store(out, identity, unless_finished) as store, using_threads(threads):
        assert store is not None
        reached, files = store.load("finished") or (None, None)
        if files and reached == extent and all((out / name).exists() for name in files):
            raise AlreadyFinished(f"This run has already finished. Its results are in {out}")
        workers_seen.clear()
        yield Run(out, store, synthetic, quick, extent)
