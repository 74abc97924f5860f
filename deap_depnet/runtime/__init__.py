"""Threads, SCOOP, locks and the checkpoint store. Nothing here knows of evolution."""
