"""DEAP-style operators for binary individuals: our `Chromosome`, lists or arrays.

Each draws only from `rng`, a `numpy.random.Generator` such as `toolbox.rng`, and never from the
global `random`. Crossovers and mutations work in place and return a tuple, as DEAP's do.
Selections go by the first objective, and return the individuals themselves, not copies.
"""

from deap_depnet.operators.adaptive import (
    Standing,
    adaptive_rate,
    mate_adaptive,
    mutate_adaptive,
    with_standing,
)
from deap_depnet.operators.crossover import cross_one_point, cross_uniform, mate_at_rate
from deap_depnet.operators.mutation import mutate_bit_flip, mutate_uniform
from deap_depnet.operators.panels import cross_panels, mutate_swap, select_best_distinct
from deap_depnet.operators.repair import repair_size, with_repair
from deap_depnet.operators.segments import (
    cross_blocks,
    mutate_by_merit,
    mutate_segment,
    mutate_some,
    mutate_step,
    mutate_toggle,
)
from deap_depnet.operators.selection import select_roulette, select_sus, select_tournament

__all__ = [
    "Standing",
    "adaptive_rate",
    "cross_blocks",
    "cross_one_point",
    "cross_panels",
    "cross_uniform",
    "mate_adaptive",
    "mate_at_rate",
    "mutate_adaptive",
    "mutate_bit_flip",
    "mutate_by_merit",
    "mutate_segment",
    "mutate_some",
    "mutate_step",
    "mutate_swap",
    "mutate_toggle",
    "mutate_uniform",
    "repair_size",
    "select_best_distinct",
    "select_roulette",
    "select_sus",
    "select_tournament",
    "with_repair",
    "with_standing",
]
