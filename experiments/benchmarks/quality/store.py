"""Results that are kept between runs, one small file for each."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from deap_depnet.errors import InputError
from deap_depnet.files import stamp, unstamp, write_atomically

from public_tables import Problem

KIND, VERSION = "benchmark result", 1
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Entry:
    """The place in `folder` for what `recipe` gives on `problem`.

    The file's name has a digest of the rows, the folds, the seed and the recipe, so a change to
    any of them finds no result. `name` is there for people.
    """

    folder: Path
    problem: Problem
    name: str
    recipe: str

    @property
    def path(self) -> Path:
        key = hashlib.sha256(f"{self.problem.digest} {self.recipe}".encode()).hexdigest()[:16]
        name = re.sub(r"\W+", "-", self.name)
        return self.folder / f"{self.problem.table}-{self.problem.seed}/{name}-{key}.safetensors"

    def read(self) -> Arrays | None:
        if not self.path.exists():
            return None
        try:
            with safe_open(self.path, "numpy") as file:
                unstamp(json.loads((file.metadata() or {})["stamp"]), self.path, KIND, VERSION)
                return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, KeyError, json.JSONDecodeError):
            raise InputError(f"{self.path} is damaged; delete it to compute it again") from None

    def write(self, arrays: Arrays) -> None:
        metadata = {"stamp": json.dumps(stamp({"recipe": self.recipe}, KIND, VERSION))}
        write_atomically(self.path, save(arrays, metadata))
