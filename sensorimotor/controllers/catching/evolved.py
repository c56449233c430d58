"""The paper's 3-6-2 network, with a genome that is shipped or given."""

from typing import Annotated, Any

import numpy as np

from sensorimotor.assets import agent_path
from sensorimotor.controllers.ctrnn import Ctrnn
from sensorimotor.controllers.evolved_agent import EvolvedAgent, Genome
from sensorimotor.core.settings import Settings, one_of
from sensorimotor.envs.quantities import NominalModel

SHIPPED = {"undelayed": 0.035, "delayed": 0.285}
"""The delay that each was evolved with."""


class CatcherSettings(Settings):
    agent: Annotated[str | None, one_of("agent", SHIPPED)] = None
    """`undelayed` or `delayed`. By default, the one evolved with the nearer delay."""
    genome: Genome | None = None
    """145 numbers from 0 to 1, in place of that agent's."""


class EvolvedCatcher(Ctrnn):
    Settings = CatcherSettings

    def __init__(self, model: NominalModel, **settings: Any) -> None:
        super().__init__(model, **settings)
        self.require("DelayedCatch", "touch", "reward_cue")
        delay, genome = model.sensors["touch"].delay, self.settings.genome
        name = self.settings.agent or min(SHIPPED, key=lambda each: abs(SHIPPED[each] - delay))
        agent = EvolvedAgent.load(agent_path(f"DelayedCatch-{name}.json"))
        self.architecture = agent.architecture
        self.genome = agent.genome if genome is None else np.array(genome)
        self.architecture.check_genome(self.genome)
