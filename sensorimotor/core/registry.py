"""Names for tasks, controllers and experiments, loaded only when they are used."""

import pkgutil
from typing import Any

import gymnasium as gym

from sensorimotor.core.errors import InputError, MissingExtraError, unknown_name

_ENV = "sensorimotor.envs.env:TaskEnv"
_VECTOR_ENV = "sensorimotor.envs.vector:TaskVectorEnv"


def load(target: Any) -> Any:
    """The object that a `package.module:name` string points to; anything else is itself."""
    if not isinstance(target, str):
        return target
    try:
        return pkgutil.resolve_name(target)
    except MissingExtraError:
        raise
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {target!r}: {error}") from error


def register_task(env_id: str, task: str | type) -> None:
    """Make a `Task` (a class, or `module:Class`) known to Gymnasium and to the commands."""
    gym.register(
        env_id,
        entry_point=_ENV,
        vector_entry_point=_VECTOR_ENV,
        kwargs={"task": task},
        # TaskEnv checks its actions and the order of calls itself, without a wrapper's cost.
        disable_env_checker=True,
        order_enforce=False,
    )


def task_ids() -> list[str]:
    """The ids of all registered tasks, in order of registration."""
    return [env_id for env_id, spec in gym.registry.items() if spec.entry_point == _ENV]


def short_name(env_id: str) -> str:
    """`ForceField` for `sensorimotor/ForceField-v0`."""
    return gym.spec(env_id).name


def find_env(name: str) -> str:
    """The full id for a short name, an id, or `module:id` where the module registers the id."""
    module, _, name = name.rpartition(":")
    if module:
        load(module)
    by_short_name = {short_name(env_id): env_id for env_id in task_ids()}
    if name in task_ids():
        return name
    if name not in by_short_name:
        raise unknown_name("environment", name, task_ids() if "/" in name else by_short_name)
    return by_short_name[name]


def task_class(name: str) -> Any:
    """The `Task` class of an environment."""
    return load(gym.spec(find_env(name)).kwargs["task"])
