"""When a search is saved, and where to."""

import time
from typing import Protocol

from deap_depnet.search.checkpoints import RunFolder, State

SAVE_EVERY_SECONDS = 2.0


class Saver(Protocol):
    def load(self) -> State | None: ...

    def due(self, finished: bool) -> bool:
        """Asked after every generation."""

    def save(self, state: State) -> None: ...


class FolderSaver:
    """Saves to a run's folder every few seconds, and at the end."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.saved_at = time.monotonic()

    def load(self) -> State | None:
        return self.folder.load("evolution")

    def due(self, finished: bool) -> bool:
        return finished or time.monotonic() - self.saved_at >= SAVE_EVERY_SECONDS

    def save(self, state: State) -> None:
        self.folder.save("evolution", state)
        self.saved_at = time.monotonic()
