"""Running an evolution, with its learning curve, logs and checkpoints."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.summary import Writer

from sensorimotor.controllers.evolved_agent import EVOLVED_FILE, EvolvedAgent
from sensorimotor.core.documents import read_document, write_document
from sensorimotor.core.errors import InputError
from sensorimotor.core.run_folder import RunFolder
from sensorimotor.training.evolution.genetic import Evolution, Genetic
from sensorimotor.training.presets import CHECKPOINT_SECONDS, LOG_NAMES

_CHECKPOINT_FILE = "checkpoint.json"


class Breeder:
    """Evolves one agent into a run folder."""

    checkpoint_file, agent_file = _CHECKPOINT_FILE, EVOLVED_FILE

    def __init__(self, evolution: Evolution, preset: Genetic, description: dict[str, Any]) -> None:
        self._evolution, self.preset, self.description = evolution, preset, description
        self.curve: list[dict[str, float]] = []
        """For each generation: steps, seconds, the best's scores, and the mean return."""

    @property
    def _steps(self) -> int:
        return int(self.curve[-1]["steps"]) if self.curve else 0

    def _share_done(self, generations: int, steps: float) -> float:
        return max(generations / self.preset.generations, steps / (self.preset.steps or np.inf))

    def resume_from(self, folder: Path) -> None:
        path = folder / _CHECKPOINT_FILE
        stored = read_document(path)
        try:
            self._evolution.genomes[:] = np.reshape(
                stored["genomes"], self._evolution.genomes.shape
            )
            self.curve = stored["curve"]
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{path} does not fit the run in its folder; is it another's?"
            ) from error
        self._evolution.generation = done = len(self.curve)
        if done > 1 and self._share_done(done - 1, self.curve[-2]["steps"]) >= 1:
            raise InputError(
                f"{folder} has already taken {done:,} generations, {self._steps:,} steps"
            )

    @property
    def agent(self) -> EvolvedAgent:
        description = self.description | {"steps": self._steps, "generations": len(self.curve)}
        return EvolvedAgent(self._evolution.architecture, self._evolution.genomes[0], description)

    def run(self, folder: RunFolder, on_progress: Callable[[float], None]) -> None:
        saved_at = self._save(folder)
        started = saved_at - (self.curve[-1]["seconds"] if self.curve else 0)
        with folder.claim_created("tensorboard") as log_directory:
            log = Writer(str(log_directory))
        with closing(log):
            while (share := self._share_done(len(self.curve), self._steps)) < 1:
                on_progress(share)
                returns, success, steps = self._evolution.advance()
                scores = {
                    "return": returns[0],
                    "success": success[0],
                    "mean_return": returns.mean(),
                }
                when = {"steps": self._steps + steps, "seconds": time.monotonic() - started}
                self.curve.append(when | scores)
                for name, score in scores.items():
                    log.add_scalar(LOG_NAMES[name], score, self._steps)
                if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    saved_at = self._save(folder)
        self._save(folder)

    def _save(self, folder: RunFolder) -> float:
        state = {"genomes": self._evolution.genomes, "curve": self.curve}
        write_document(folder.claim(_CHECKPOINT_FILE), state)
        self.agent.save(folder.claim(EVOLVED_FILE))
        return time.monotonic()
