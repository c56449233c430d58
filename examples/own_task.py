"""A new task in plain Python: slide a puck to a goal. It gets seeds, noise, delay and batches."""

import math

import numpy as np
from pydantic import Field

import sensorimotor
from sensorimotor.core.draws import uniform
from sensorimotor.core.settings import Settings
from sensorimotor.envs import Outcome, Quantity, Sensor, Task, TaskSettings
from sensorimotor.experiments import compare


class PuckConditions(Settings):
    goal: float | None = Field(None, ge=-0.5, le=0.5)


class PuckSettings(TaskSettings, PuckConditions):
    vision_delay: float = Field(0.05, ge=0, le=1)


class Puck(Task):
    Settings, Conditions = PuckSettings, PuckConditions
    action_size = 1
    state_shapes = dict.fromkeys(["position", "velocity"], ())
    measures = (Quantity("miss", "m", "the last distance from the goal"),)
    drawn = ("goal",)

    def sensors(self):
        return [
            Sensor("goal", "m", "where to go", -1, 1),
            Sensor("position", "m", "of the puck", -2, 2, 0.001, self.settings.vision_delay),
        ]

    @staticmethod
    def begin(state, settings, key):
        if math.isnan(state.goal):
            state.goal = 0.1 + 0.4 * uniform(key, 0)

    @staticmethod
    def simulate(state, settings, duration):
        state.velocity += duration * (20 * state.command[0] - 20 * state.velocity)
        state.position += duration * state.velocity

    @staticmethod
    def judge(state, settings):
        state.miss = abs(state.position - state.goal)
        return -state.miss, Outcome.SUCCESS if state.miss < 0.01 else Outcome.RUNNING


class Proportional:
    def act(self, observations):
        return 5 * np.subtract(*observations.T)[:, None]


sensorimotor.register_task("lab/Puck-v0", Puck)

if __name__ == "__main__":
    results = compare("Puck", [Proportional, "random"], subjects=4, trials=5)
    success = results.trials.groupby("controller")["success"].mean()
    print(success)
    assert success["Proportional"] > success["random"]
