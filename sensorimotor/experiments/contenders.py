"""Everything that may be named as a controller, made into something that a worker can start."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sensorimotor.controllers.base import Controller, Foreign
from sensorimotor.controllers.catalogue import build_controller, controllers_of, find_controller
from sensorimotor.controllers.evolved_agent import EVOLVED_FILE, EvolvedAgent
from sensorimotor.core.errors import InputError
from sensorimotor.core.fingerprints import compute_fingerprint
from sensorimotor.core.user_code import is_built_in
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.experiments.fitting.stored import fitted_controller
lazy from sensorimotor.training import Agent

ControllerLike = Any
"""A name with settings, a run folder, an SB3 zip, `module:Class`, a class, or an instance."""
Factory = Callable[[NominalModel], Controller]


def factories(
    controllers: Sequence[ControllerLike] | Mapping[str, ControllerLike], env: str
) -> dict[str, Factory]:
    """A factory for each controller, under its label."""
    if isinstance(controllers, str | Path):
        controllers = [controllers]
    if not isinstance(controllers, Mapping):
        labels = [_label(controller) for controller in controllers]
        for label in labels:
            if labels.count(label) > 1:
                raise InputError(f"the controller {label!r} is given twice")
        controllers = dict(zip(labels, controllers, strict=True))
    if not controllers:
        raise InputError("name at least one controller")
    return {label: _factory(controller, env) for label, controller in controllers.items()}


def _label(controller: ControllerLike) -> str:
    if isinstance(controller, str | Path):
        return str(controller)
    return getattr(controller, "__name__", type(controller).__name__)


def _factory(controller: ControllerLike, env: str) -> Factory:
    if isinstance(controller, str | Path) and (fitted := fitted_controller(str(controller), env)):
        controller = fitted
    if isinstance(controller, Path) or (isinstance(controller, str) and _is_path(controller, env)):
        path = Path(controller).expanduser()
        if not path.exists():
            raise InputError(f"there is no trained agent at {controller}")
        if path.suffix == ".json" or (path / EVOLVED_FILE).exists():
            return EvolvedAgent.load(controller).controller

        # Loaded once, so that a run that is still training cannot change it midway.
        return Agent.load(controller).controller
    if isinstance(controller, str):
        return partial(build_controller, *find_controller(controller, env))
    if isinstance(controller, type):
        return partial(build_controller, controller, {})
    if hasattr(controller, "controller"):
        return controller.controller
    if hasattr(controller, "act"):
        return partial(_copy_of, controller)
    raise InputError(f"{controller!r} is not a controller: it has no method act(observations)")


def _is_path(spec: str, env: str) -> bool:
    if spec.partition(":")[0] in controllers_of(env) or not spec:
        return False
    return ("/" in spec and ":" not in spec) or spec.endswith(".zip") or Path(spec).exists()


def _copy_of(controller: Any, model: NominalModel) -> Controller:
    if isinstance(controller, Controller) and controller.model != model:
        raise InputError(
            "it was built for an environment with other settings; build it for this one"
        )
    twin = copy.deepcopy(controller)
    return twin if isinstance(twin, Controller) else Foreign(model, twin)


def fingerprint_code(makers: Mapping[str, Factory]) -> dict[str, str]:
    """Return a digest of each controller that is neither built in nor a trained agent."""
    agents = fingerprints(makers)
    digests = {}
    for label, maker in makers.items():
        source = maker.args[0] if isinstance(maker, partial) else maker
        if label not in agents and not (isinstance(source, type) and is_built_in(source)):
            digests[f"the controller {label!r}"] = compute_fingerprint(source)
    return digests


def fingerprints(makers: Mapping[str, Factory]) -> dict[str, str]:
    """Of the trained agents among them, so that a resumed run cannot mix two under one label."""
    agents = {label: getattr(each, "__self__", None) for label, each in makers.items()}
    return {
        label: each.fingerprint()
        for label, each in agents.items()
        if each and hasattr(each, "fingerprint")
    }
