"""Tasks: what is sensed, with what noise and delay; the reward; and when a trial ends."""

lazy from sensorimotor.envs.batch import Batch
lazy from sensorimotor.envs.env import TaskEnv
lazy from sensorimotor.envs.quantities import NominalModel, Quantity, Sensor
lazy from sensorimotor.envs.task import Outcome, Task, TaskSettings
lazy from sensorimotor.envs.vector import TaskVectorEnv
lazy from sensorimotor.envs.world import World

__all__ = [
    "Batch",
    "NominalModel",
    "Outcome",
    "Quantity",
    "Sensor",
    "Task",
    "TaskEnv",
    "TaskSettings",
    "TaskVectorEnv",
    "World",
]
