"""Physics-based Gymnasium environments and controllers for sensorimotor research.

Importing the package registers the environments with Gymnasium and loads nothing heavy.
"""

from sensorimotor.core.errors import InputError, SensorimotorError, SimulationError
from sensorimotor.core.registry import register_task

__version__ = "0.2.0"
__all__ = ["InputError", "SensorimotorError", "SimulationError", "register_task"]

register_task("sensorimotor/ForceField-v0", "sensorimotor.envs.force_field.task:ForceField")
register_task("sensorimotor/Grasp-v0", "sensorimotor.envs.grasp.task:Grasp")
register_task("sensorimotor/WhiskerPole-v0", "sensorimotor.envs.whiskered.pole:WhiskerPole")
register_task(
    "sensorimotor/WhiskerTexture-v0", "sensorimotor.envs.whiskered.texture:WhiskerTexture"
)
register_task(
    "sensorimotor/CuriousWhisker-v0", "sensorimotor.envs.whiskered.curious:CuriousWhisker"
)
register_task("sensorimotor/TactileFinger-v0", "sensorimotor.envs.tactile_finger:TactileFinger")
register_task("sensorimotor/WhiskerArena-v0", "sensorimotor.envs.whiskered.arena.task:WhiskerArena")
register_task(
    "sensorimotor/RedundantReach-v0", "sensorimotor.envs.redundant_reach.task:RedundantReach"
)
register_task("sensorimotor/DelayedCatch-v0", "sensorimotor.envs.delayed_catch:DelayedCatch")
