import errno
import gc
import os
import random
import tracemalloc

import numpy as np
import pytest
from deap import tools

from deap_depnet import (
    InputError,
    compact_toolbox,
    evolve,
    feature_toolbox,
    structure_toolbox,
    synthetic_study,
)
from deap_depnet.search import Space, savers
from deap_depnet.search.checkpoints import open_run, read_state, write_state


class Crash(Exception):
    pass


def with_stock_operators(data, threads):
    toolbox = feature_toolbox(data, threads=threads)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("select", tools.selTournament, tournsize=3)
    return toolbox


TOOLBOXES = [
    lambda data, threads: structure_toolbox(data, (5,), threads=threads),
    lambda data, threads: compact_toolbox(data, Space(hidden=(6,)), epochs=10, threads=threads),
    with_stock_operators,
]


def crash_at(generation):
    def callback(run):
        if run.generation == generation:
            raise Crash

    return callback


@pytest.fixture(autouse=True)
def save_every_generation(monkeypatch):
    monkeypatch.setattr(savers, "SAVE_EVERY_SECONDS", 0)


@pytest.mark.parametrize("make", TOOLBOXES)
def test_a_resumed_search_equals_one_that_never_stopped(small, tmp_path, make):
    def search(threads, seed, **options):
        random.seed(seed)
        fame, stats = tools.HallOfFame(3), tools.MultiStatistics(bits=tools.Statistics(sum))
        stats.register("most", max)
        run = evolve(make(small, threads), 8, 9, halloffame=fame, stats=stats, **options)
        return run.population, run.best, run.logbook, run.logbook.chapters, run.evaluations, [*fame]

    expected, seen = search(1, seed=0), []
    for seed, generation in enumerate((3, 6)):
        with pytest.raises(Crash):
            search(2, seed, checkpoint=tmp_path, callbacks=[crash_at(generation)])
    assert (
        search(1, 7, checkpoint=tmp_path, callbacks=[lambda r: seen.append(r.generation)])
        == expected
    )
    assert seen == [6, 7, 8, 9]
    assert search(2, 8, checkpoint=tmp_path) == expected


def test_other_data_or_settings_are_refused_by_name(small, tmp_path):
    evolve(structure_toolbox(small, (5,)), 4, 1, checkpoint=tmp_path)
    with pytest.raises(InputError, match=r"'training\.epochs: 5, now 6', 'population: 4, now 5'"):
        evolve(structure_toolbox(small, (5,), epochs=6), 5, 1, checkpoint=tmp_path)
    with pytest.raises(InputError, match="another 'data'"):
        evolve(structure_toolbox(small.shuffle_labels(0), (5,)), 4, 1, checkpoint=tmp_path)


def test_a_folder_in_use_or_unwritable_is_refused_before_any_work(small, tmp_path):
    toolbox = feature_toolbox(small)
    with open_run(tmp_path, {}), pytest.raises(InputError, match="another process"):
        evolve(toolbox, 4, 1, checkpoint=tmp_path)
    with pytest.raises(InputError, match="cannot write"):
        evolve(toolbox, 4, 1, checkpoint=tmp_path / "run.json" / "inside")
    assert toolbox.evaluator.evaluations == 0


def test_damage_is_always_noticed_or_harmless(tmp_path):
    path = tmp_path / "state.zip"
    write_state(path, {"x": np.arange(5)})
    whole = path.read_bytes()
    for k in range(len(whole)):
        path.write_bytes(whole[:k])
        with pytest.raises(InputError, match="damaged"):
            read_state(path)
        path.write_bytes(whole[:k] + bytes([whole[k] ^ 4]) + whole[k + 1 :])
        try:
            assert read_state(path)["x"].tolist() == [0, 1, 2, 3, 4]
        except InputError as error:
            assert "damaged" in str(error)


def test_a_full_disk_damages_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_state(path := tmp_path / "state.zip", {"x": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_state(path, {"x": 2})
    assert (read_state(path), list(tmp_path.iterdir())) == ({"x": 1}, [path])


def test_memory_stays_flat_over_a_thousand_generations():
    used = {}

    def measure(run):
        run.logbook.clear()  # its line for each generation is all that may grow
        if run.generation in (200, 1000):
            gc.collect()
            used[run.generation] = tracemalloc.get_traced_memory()[0]

    toolbox = structure_toolbox(synthetic_study(participants=2), (4,), cache_size=200, threads=2)
    toolbox.evaluate(toolbox.individual())
    tracemalloc.start()
    try:
        evolve(toolbox, 6, 1000, callbacks=[measure])
    finally:
        tracemalloc.stop()
    assert used[1000] - used[200] < 100_000
