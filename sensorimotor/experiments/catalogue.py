"""What is on offer. Listing it loads none of it."""

from typing import Any

from sensorimotor.controllers.catalogue import controllers_of
from sensorimotor.core.registry import task_ids

_NAMES = (
    "bayesian-adaptation",
    "workspace-transfer",
    "visual-uncertainty",
    "coordinate-uncertainty",
    "grasp-risk",
    "cue-combination",
    "object-context",
    "whisker-mechanics",
    "pole-localization",
    "whisker-texture",
    "curiosity",
    "curious-whisking",
    "tactile-skills",
    "novelty-exploration",
    "tactile-slam",
    "motor-equivalence",
    "sensory-delay",
    "spontaneous-recovery",
    "contextual-learning",
    "prior-integration",
)
EXPERIMENTS = {
    name: f"sensorimotor.experiments.published.{name.replace('-', '_')}:run" for name in _NAMES
}


def list_available() -> dict[str, Any]:
    """Every environment with its controllers, the reference first, and every experiment."""
    envs = {env_id: list(controllers_of(env_id)) for env_id in task_ids()}
    return {"envs": envs, "experiments": list(EXPERIMENTS)}
