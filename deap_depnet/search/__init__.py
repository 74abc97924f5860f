"""Toolboxes, and the one evolution loop."""

from deap_depnet.search.compact import compact_toolbox
from deap_depnet.search.evolution import evolve
from deap_depnet.search.loop import Evolution
from deap_depnet.search.panels import panel_toolbox, random_search
from deap_depnet.search.sets import set_toolbox
from deap_depnet.search.space import Space
from deap_depnet.search.toolboxes import feature_toolbox, structure_toolbox
from deap_depnet.search.variation import (
    GUO_FEATURES,
    GUO_STRUCTURE,
    ZHANG_FEATURES,
    Variation,
)

__all__ = [
    "GUO_FEATURES",
    "GUO_STRUCTURE",
    "ZHANG_FEATURES",
    "Evolution",
    "Space",
    "Variation",
    "compact_toolbox",
    "evolve",
    "feature_toolbox",
    "panel_toolbox",
    "random_search",
    "set_toolbox",
    "structure_toolbox",
]
