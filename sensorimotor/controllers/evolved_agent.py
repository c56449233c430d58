"""An evolved network: saving it, loading it, and running it as a controller."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.ctrnn import Architecture, Ctrnn
from sensorimotor.core.documents import read_document, write_document
from sensorimotor.core.errors import InputError
from sensorimotor.core.settings import Settings
from sensorimotor.envs.action_period import ActionPeriod
from sensorimotor.envs.quantities import NominalModel

EVOLVED_FILE = "agent.json"

Genome = tuple[Annotated[float, Field(ge=0, le=1)], ...]


class _Stored(Settings):
    format_version: int
    description: dict[str, Any]
    architecture: Architecture
    genome: Genome


@dataclass(frozen=True)
class EvolvedAgent:
    """A genome, the `architecture` that it is for, and a `description` of how it was evolved."""

    architecture: Architecture
    genome: NDArray
    description: dict[str, Any]

    def __post_init__(self) -> None:
        self.architecture.check_genome(self.genome)

    @classmethod
    def load(cls, path: str | Path) -> EvolvedAgent:
        """Load the folder of a run of `train --algo ga`, or its `agent.json`."""
        path = Path(path).expanduser()
        file = path / EVOLVED_FILE if path.is_dir() else path
        document = read_document(file)
        try:
            stored = _Stored.check(document, "entry")
            if len(stored.architecture.scale) != len(stored.architecture.centre):
                raise InputError("its inputs' centres and scales differ in number")
            return cls(stored.architecture, np.array(stored.genome), stored.description)
        except InputError as error:
            raise InputError(f"{file} is damaged: {error}") from None

    def save(self, path: Path) -> None:
        write_document(
            Path(path).expanduser(), vars(self) | {"architecture": dict(self.architecture)}
        )

    def fingerprint(self) -> str:
        return hashlib.sha256(self.genome.tobytes()).hexdigest()

    def controller(self, model: NominalModel) -> Ctrnn:
        """The agent as a controller of the environment that `model` describes."""
        sizes = len(self.architecture.centre), self.architecture.actions
        model.check_agent(self.description, *((size,) for size in sizes))
        period = ActionPeriod.from_description(self.description)
        if period.count_env_steps(model.control_period, model.action_repeat) != 1:
            raise period.make_mismatch_error(model.control_period, model.action_repeat)
        controller = Ctrnn(model)
        controller.architecture, controller.genome = self.architecture, self.genome
        return controller
