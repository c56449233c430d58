"""Controllers by name. Listing them loads none."""

import re
from typing import Any

from sensorimotor.assets import agent_path
from sensorimotor.core.errors import InputError, unknown_name
from sensorimotor.core.registry import find_env, load, short_name
from sensorimotor.core.settings import parse_listed
lazy from sensorimotor.controllers.base import Controller, Foreign
lazy from sensorimotor.envs.quantities import NominalModel

_BY_ENV: dict[str, dict[str, Any]] = {}
_FOR_EVERY_ENV = {"random": "sensorimotor.controllers.base:Random"}
_TRAINED = "sensorimotor.training:ShippedAgent"


def register_controller(env: str, name: str, controller: str | type) -> None:
    """Give a class, or a `module:Class`, a name. An environment's first one is its reference."""
    _BY_ENV.setdefault(find_env(env), {})[name] = controller


def controllers_of(env: str) -> dict[str, Any]:
    env_id = find_env(env)
    trained = (
        {"rl": _TRAINED}
        if agent_path(f"{short_name(env_id)}.pt").exists() and env_id.startswith("sensorimotor/")
        else {}
    )
    return _BY_ENV.get(env_id, {}) | trained | _FOR_EVERY_ENV


def find_controller(spec: str, env: str) -> tuple[type, dict[str, Any]]:
    """The class and the settings in `name`, `name:key=value,...` or `module:Class[:key=value]`."""
    parts = re.fullmatch(r"([^:]*)(:[^:=]*)?(?::(.*=.*))?", spec)
    if parts is None:
        raise InputError(f"cannot read the controller {spec!r}; write NAME:KEY=VALUE,KEY=VALUE")
    name, class_name, assignments = parts.groups()
    known = controllers_of(env)
    if class_name and name in known:
        raise InputError(f"expected {name}:KEY=VALUE, got {spec!r}")
    if not class_name and name not in known:
        raise unknown_name("controller", name, known)
    return load(name + class_name if class_name else known[name]), parse_listed(assignments)


def build_controller(kind: Any, settings: dict[str, Any], model: NominalModel) -> Controller:
    """An instance of a `Controller`, or of any other class that has an `act`."""
    if not isinstance(kind, type) or getattr(kind, "act", Controller.act) is Controller.act:
        raise InputError(f"{kind!r} is not a controller: a class with a method act(observations)")
    try:
        if not issubclass(kind, Controller):
            return Foreign(model, kind(**settings))
        controller = kind(model, **settings)
    except TypeError as error:
        raise InputError(f"cannot create {kind.__name__}: {error}") from error
    if not hasattr(controller, "settings"):
        raise InputError(
            f"{kind.__name__}.__init__ must take the model, and call super().__init__(model)"
        )
    return controller


def make_controller(spec: str, env: Any, **settings: Any) -> Controller:
    """The named controller, for an env or a batch from `gym.make`, `make_vec` or `make_vec_env`."""
    env = env.unwrapped
    env = getattr(env, "env", env)
    kind, named_settings = find_controller(spec, env.spec.id)
    return build_controller(kind, named_settings | settings, env.nominal_model)


_REACHING = "sensorimotor.controllers.reaching"
register_controller("ForceField", "bayes", f"{_REACHING}.bayes:Bayes")
register_controller("ForceField", "bayes-local", f"{_REACHING}.bayes:LocalBayes")
register_controller("ForceField", "impedance", f"{_REACHING}.impedance:Impedance")
register_controller("ForceField", "lqg", f"{_REACHING}.lqg:Lqg")
register_controller("ForceField", "single-rate", f"{_REACHING}.learners:SingleRateLearner")
register_controller("ForceField", "two-rate", f"{_REACHING}.learners:TwoRateLearner")
register_controller("ForceField", "kalman", f"{_REACHING}.learners:KalmanLearner")
register_controller("ForceField", "context", f"{_REACHING}.learners:ContextLearner")
register_controller("ForceField", "prior", f"{_REACHING}.prior:PriorLearner")
register_controller("ForceField", "oracle", f"{_REACHING}.oracle:Oracle")

_GRASPING = "sensorimotor.controllers.grasping.planner"
register_controller("Grasp", "risk", f"{_GRASPING}:Risk")
register_controller("Grasp", "loss", f"{_GRASPING}:LeastLoss")
register_controller("Grasp", "center", f"{_GRASPING}:Center")

_WHISKING = "sensorimotor.controllers.whisking"
register_controller("WhiskerPole", "bayes", f"{_WHISKING}.poles:Bayes")
register_controller("WhiskerPole", "optimal", f"{_WHISKING}.poles:Optimal")
register_controller("WhiskerTexture", "bayes", f"{_WHISKING}.surfaces:NaiveBayes")

register_controller("TactileFinger", "skills", "sensorimotor.controllers.tactile_skills:Skills")

_EXPLORING = "sensorimotor.controllers.exploring"
register_controller("WhiskerArena", "slam", f"{_EXPLORING}.slam:Slam")
register_controller("WhiskerArena", "novelty", f"{_EXPLORING}.novelty:Novelty")

_REDUNDANT = "sensorimotor.controllers.redundant"
register_controller("RedundantReach", "direct", f"{_REDUNDANT}.direct:Direct")
register_controller("RedundantReach", "pseudoinverse", f"{_REDUNDANT}.inverses:Pseudoinverse")
register_controller("RedundantReach", "relaxed-pseudoinverse", f"{_REDUNDANT}.inverses:Relaxed")
register_controller("RedundantReach", "integrable", f"{_REDUNDANT}.inverses:Integrable")
register_controller("RedundantReach", "posture-target", f"{_REDUNDANT}.inverses:PostureTarget")

_CATCHING = "sensorimotor.controllers.catching"
register_controller("DelayedCatch", "ctrnn", f"{_CATCHING}.evolved:EvolvedCatcher")
register_controller("DelayedCatch", "predictive", f"{_CATCHING}.predictive:Predictive")
