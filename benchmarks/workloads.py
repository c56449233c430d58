"""One measurement for each process: `python -m benchmarks.workloads NAME [ARGUMENT ...]`.

Imports are local, because our workloads and the peers' run in different environments.
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import learning_workloads, whisker_workloads
from benchmarks.timing import rate

PPO_SETTINGS = {"n_steps": 32, "batch_size": 1024, "n_epochs": 5, "device": "cpu"}
PPO_ENVS = 256
GRASP_STEPS = 280
PEER_GRASP_DT = 0.04


def cycle_of_actions(shape: tuple[int, ...]) -> Callable[[], Any]:
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (16, *shape)).astype(np.float32)
    return itertools.cycle(list(actions)).__next__


def single(env_id: str, engine: str = "") -> float:
    import gymnasium as gym

    env = gym.make(env_id, **({"engine": engine} if engine else {}))
    env.reset(seed=0)
    action = cycle_of_actions(env.action_space.shape)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(action())
        if terminated or truncated:
            env.reset()

    return rate(step)


def batch(env_id: str, size: str, actuation: str = "") -> float:
    import gymnasium as gym

    envs = gym.make_vec(env_id, int(size), **({"actuation": actuation} if actuation else {}))
    envs.reset(seed=0)
    action = cycle_of_actions(envs.action_space.shape)
    # Stagger the trials, as they are in real use, so that every step has some to end and begin.
    for first in range(100):
        envs.step(action())
        envs.reset(options={"reset_mask": np.arange(int(size)) % 100 == first})
    return rate(lambda: envs.step(action()), int(size))


def ppo(env: str, curiosity: str = "") -> float:
    from stable_baselines3 import PPO

    if env == "Reacher-v5":
        from stable_baselines3.common.env_util import make_vec_env
    else:
        from sensorimotor.training import make_vec_env
    envs = make_vec_env(env, PPO_ENVS, seed=0)
    if curiosity:
        from sensorimotor.training import VecCuriosity

        envs = VecCuriosity(envs, curiosity)
    model = PPO("MlpPolicy", envs, seed=0, **PPO_SETTINGS)
    steps = 8 * PPO_ENVS * PPO_SETTINGS["n_steps"]
    return rate(lambda: model.learn(steps, reset_num_timesteps=False), steps)


def motornet(size: str) -> float:
    import motornet as mn
    import torch

    arm = mn.effector.RigidTendonArm26(muscle=mn.muscle.RigidTendonHillMuscle())
    env = mn.environment.RandomTargetReach(effector=arm, obs_noise=0.001, action_noise=0.01)
    options, action = {"batch_size": int(size)}, torch.rand(int(size), 6)
    env.reset(options=options)

    def step() -> None:
        if any(env.step(action)[2:4]):
            env.reset(options=options)

    with torch.no_grad():
        return rate(step, int(size))


def compare(env: str, controller: str, subjects: str, trials: str) -> float:
    """Steps a second, from the call to the finished report, with workers to start."""
    from sensorimotor import experiments

    with tempfile.TemporaryDirectory() as out:
        experiments.compare(env, [controller], subjects=2, trials=2, out=out)
        started = time.perf_counter()
        results = experiments.compare(
            env, [controller], subjects=int(subjects), trials=int(trials), out=out, overwrite=True
        )
        return results.steps / (time.perf_counter() - started)


def grasps(size: str) -> float:
    """Simulated seconds in a second, replaying the actions with which `risk` really lifts."""
    import gymnasium as gym

    from sensorimotor.training import as_policy, make_vec_env

    teacher, actions = make_vec_env("Grasp", int(size), seed=0), []
    policy, observations = as_policy("risk", teacher), teacher.reset()
    for _ in range(GRASP_STEPS):
        actions.append(policy.predict(observations)[0])
        observations = teacher.step(actions[-1])[0]
    teacher.close()
    env_id, is_single = "sensorimotor/Grasp-v0", size == "1"
    env = (
        gym.make(env_id)
        if is_single
        else gym.make_vec(env_id, int(size), autoreset_mode="SameStep")
    )

    def replay() -> None:
        env.reset(seed=0)
        for action in actions:
            step = env.step(action[0] if is_single else action)
            if is_single and (step[2] or step[3]):
                assert step[4]["is_success"]
                env.reset()

    return rate(replay, GRASP_STEPS * int(size) * env.unwrapped.dt)


def panda() -> float:
    return single("panda_gym:PandaPickAndPlace-v3") * PEER_GRASP_DT


def fetch(size: str) -> float:
    import envpool

    envs = envpool.make_gymnasium("FetchPickAndPlace-v4", num_envs=int(size))
    envs.reset()
    action = cycle_of_actions((int(size), *envs.action_space.shape))
    return rate(lambda: envs.step(action()), int(size) * PEER_GRASP_DT)


def landscape() -> float:
    """Cells in a second, each averaged over motor error and minimised over grip force."""
    from sensorimotor.controllers.grasping import contacts, prospects

    places, situation = np.linspace(-0.04, 0.04, 41), prospects.Situation(0.011, 1.1, 0.5)
    draws = contacts.uncertain(0.118, 0, 0.0015)
    return rate(lambda: contacts.risk_landscape(places, draws, situation), 41**2)


def lifted_cells() -> float:
    """Cells in a second, each lifted once with one grip force."""
    from sensorimotor.experiments import grasp_grid

    return rate(lambda: grasp_grid.lifted(np.linspace(-0.04, 0.04, 13), 2, {"tilt": 0.5}), 13**2)


def exploring(engine: str, particles: str, seconds: str = "240") -> float:
    """Simulated seconds in a second of `slam`, on one core, with the robot and the filter."""
    from sensorimotor import experiments

    for duration in (2, float(seconds)):
        settings, started = {"engine": engine, "reward": "none"}, time.perf_counter()
        experiments.compare(
            "WhiskerArena",
            [f"slam:particles={particles}"],
            subjects=1,
            trials=1,
            settings=settings | {"time_limit": duration},
            record=experiments.Recording(),
            workers=1,
        )
    return duration / (time.perf_counter() - started)


def filtering(particles: str) -> float:
    """Microseconds for each particle in an update, going round and round a circular wall."""
    from sensorimotor.controllers import TactileSlam

    slam, generator = TactileSlam(particles=int(particles)), np.random.default_rng(0)
    angles, ahead = itertools.count(0, 0.06), np.linspace(0.05, 0.25, 6)
    contacts = np.column_stack([ahead, 1.1 - np.sqrt(1.25**2 - ahead**2)])

    def update() -> None:
        angle = next(angles)
        pose = 1.1 * np.sin(angle), -1.1 * np.cos(angle), angle
        slam.update(pose, contacts, generator.uniform(-0.1, 0.2, (60, 2)))

    for _ in range(200):
        update()
    return 1e6 / rate(update, int(particles))


def batch_megabytes(env_id: str, size: str) -> float:
    """What a batch adds to a process that has already stepped a batch of one."""
    import gymnasium as gym
    import psutil

    kept, used = [], []
    for members in (1, int(size)):
        kept.append(gym.make_vec(env_id, members))
        kept[-1].reset(seed=0)
        for _ in range(200):
            kept[-1].step(np.zeros(kept[-1].action_space.shape))
        used.append(psutil.Process().memory_info().rss)
    return (used[1] - used[0]) / 1e6


if __name__ == "__main__":
    print(
        (vars(learning_workloads) | vars(whisker_workloads) | globals())[sys.argv[1]](*sys.argv[2:])
    )
