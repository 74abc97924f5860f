"""Networks. Only `architecture` is imported here, because the other modules load PyTorch."""

from deap_depnet.networks.architecture import ACTIVATIONS, Architecture

__all__ = ["ACTIVATIONS", "Architecture"]
