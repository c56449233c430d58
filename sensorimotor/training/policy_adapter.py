"""Lets SB3's `evaluate_policy` run any controller."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from sensorimotor.controllers.base import Controller, open_trial, start_subjects
from sensorimotor.controllers.catalogue import make_controller
from sensorimotor.core.errors import InputError
from sensorimotor.training.vec_env import BatchVecEnv


class ControllerPolicy:
    """Each member of the batch is a subject, who keeps their memory from episode to episode."""

    def __init__(self, controller: Controller, vec_env: BatchVecEnv) -> None:
        self.controller, self._env = controller, vec_env

    def predict(
        self, observation: NDArray, state: Any = None, episode_start: Any = None, **_: Any
    ) -> tuple[NDArray, None]:
        batch, infos = self._env.batch, self._env.last_infos
        starting = np.array(["episode" in info for info in infos])
        if not infos:
            start_subjects(self.controller, batch.get_seeds())
            starting = np.ones(batch.size, bool)
        elif starting.any():
            final_observations, returns = observation.copy(), np.zeros(batch.size)
            for member in np.flatnonzero(starting):
                final_observations[member] = infos[member]["terminal_observation"]
                returns[member] = infos[member]["episode"]["r"]
            self.controller.end_trial(starting, final_observations, returns)
        if starting.any():
            open_trial(self.controller, starting, batch)
        return self.controller.act(observation), None


def as_policy(controller: Controller | str, vec_env: VecEnv) -> ControllerPolicy:
    """A controller, or the name of one, as a policy for a batch from `make_vec_env`.

    Resetting the batch, as `evaluate_policy` does first, starts new subjects.
    """
    batch_env = vec_env.unwrapped
    if not isinstance(batch_env, BatchVecEnv):
        raise InputError("as_policy needs a batch from sensorimotor.training.make_vec_env")
    normalising = unwrap_vec_normalize(vec_env)
    if normalising and normalising.norm_obs:
        raise InputError("controllers need raw observations, which VecNormalize does not give")
    if isinstance(controller, str):
        controller = make_controller(controller, batch_env)
    return ControllerPolicy(controller, batch_env)
