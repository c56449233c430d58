"""The way to the public names, so that using one without the `train` extra says what to install."""

from sensorimotor.training import require_extra
lazy from sensorimotor.training.agent import Agent, ShippedAgent
lazy from sensorimotor.training.curiosity.wrapper import VecCuriosity
lazy from sensorimotor.training.policy_adapter import as_policy
lazy from sensorimotor.training.vec_env import make_vec_env

__all__ = ["Agent", "ShippedAgent", "VecCuriosity", "as_policy", "make_vec_env"]

require_extra()
