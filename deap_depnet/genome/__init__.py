"""Chromosomes, and the layouts that give their bits a meaning."""

from deap_depnet.genome.chromosome import Chromosome, Fitness, bits_of, flip
from deap_depnet.genome.layouts import Layout, connection_layout, feature_layout

__all__ = ["Chromosome", "Layout", "bits_of", "flip"]
