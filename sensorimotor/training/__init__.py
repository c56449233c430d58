"""Optimising, saving and loading agents. All but evolution itself needs the `train` extra."""

from importlib.util import find_spec

from sensorimotor.core.errors import MissingExtraError
lazy from sensorimotor.training.public import (
    Agent,
    ShippedAgent,
    VecCuriosity,
    as_policy,
    make_vec_env,
)

__all__ = ["Agent", "ShippedAgent", "VecCuriosity", "as_policy", "make_vec_env"]


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "stable_baselines3", "sb3_contrib", "tensorboard"))):
        raise MissingExtraError(
            "training and trained agents need the train extra: "
            'in a clone, run pip install ".[train]"'
        )
