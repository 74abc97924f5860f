"""Simulated studies whose truth is known, for benchmark_calibration.py."""
