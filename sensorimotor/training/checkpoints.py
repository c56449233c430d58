"""Everything that training needs in order to go on after it was stopped."""

from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from sensorimotor.core.errors import InputError
from sensorimotor.training import storage
from sensorimotor.training.curiosity.wrapper import VecCuriosity

CHECKPOINT_FILE = "checkpoint.pt"
_REPLAY_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


def save_checkpoint(path: Path, model: BaseAlgorithm, curve: list[dict[str, float]]) -> None:
    description: dict[str, Any] = {"steps": model.num_timesteps, "curve": curve}
    tensors: dict[str, Any] = {"parameters": model.get_parameters()}
    if isinstance(model.env, VecCuriosity):
        tensors["curiosity"] = model.env.state_dict()
    if (log_ent_coef := getattr(model, "log_ent_coef", None)) is not None:
        tensors["log_ent_coef"] = log_ent_coef.detach()
    if (replay := getattr(model, "replay_buffer", None)) is not None:
        description["replay"] = {"pos": replay.pos, "full": replay.full}
        for name in _REPLAY_ARRAYS:
            tensors[name] = torch.tensor(getattr(replay, name)[: replay.size()])
    storage.save(path, description, tensors)


def restore_checkpoint(path: Path, model: BaseAlgorithm) -> list[dict[str, float]]:
    """Put a new `model` in the saved state, and return the learning curve so far."""
    description, tensors = storage.load(path)
    try:
        _restore(model, description, tensors)
    except (KeyError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} does not fit the run in its folder; is it another's?") from error
    return description["curve"]


def _restore(model: BaseAlgorithm, description: dict[str, Any], tensors: dict[str, Any]) -> None:
    model.set_parameters(tensors["parameters"])
    if isinstance(model.env, VecCuriosity):
        model.env.load_state_dict(tensors["curiosity"])
    model.num_timesteps = description["steps"]
    if "log_ent_coef" in tensors:
        vars(model)["log_ent_coef"].data.copy_(tensors["log_ent_coef"])
    if "replay" in description:
        replay = vars(model)["replay_buffer"]
        vars(replay).update(description["replay"])
        for name in _REPLAY_ARRAYS:
            getattr(replay, name)[: replay.size()] = tensors[name].numpy()
