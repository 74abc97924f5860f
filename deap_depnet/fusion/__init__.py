"""Train networks from recipes, choose those that do best together, and distil them into one."""

from deap_depnet.fusion.distilling import distil
from deap_depnet.fusion.members import Assessed, MemberTrainer
from deap_depnet.fusion.recipes import Fusion, Member, Recipe
from deap_depnet.fusion.teams import by_contribution, fuse

__all__ = [
    "Assessed",
    "Fusion",
    "Member",
    "MemberTrainer",
    "Recipe",
    "by_contribution",
    "distil",
    "fuse",
]
