"""The parts of the PyTorch engine: its rows, the two kinds of network, and their one loop."""
