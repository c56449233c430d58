"""One whisker's development through two curiosity loops, with its movements along the way."""

from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorimotor.training import make_vec_env
from sensorimotor.training.algorithms import hyperparameters
from sensorimotor.training.curiosity.loops import ContactLoop, FreeMotionLoop
from sensorimotor.training.curiosity.wrapper import VecIntrinsicReward
from sensorimotor.training.threads import torch_threads
from sensorimotor.training.trainer import learn

ENV = "CuriousWhisker"
STAGES = ("early", "midway", "late")
_WATCHED = 64
_BONUS_SD = 0.1
_CONSOLIDATION_EPISODES = 5


class Movements(NamedTuple):
    """One episode of each member, as [step, member, ...]. There is one more observation."""

    observations: NDArray
    actions: NDArray

    def transitions(self) -> Any:
        return zip(self.observations, self.actions, self.observations[1:], strict=False)


class Development(NamedTuple):
    free: dict[str, Movements]
    """At each stage of loop one, and under a `random` policy."""
    touching: dict[str, Movements]
    """The same for loop two, whose early policy is loop one's last."""
    model_errors: dict[str, NDArray]
    """A new forward model's error on other movements, after each step of `late` and `random`."""


def _watch(policy: Any, pole: bool, seed: int, members: int = _WATCHED) -> Movements:
    """`policy` is a function of the observations."""
    with closing(make_vec_env(ENV, members, seed, pole=pole, workers=1)) as envs:
        observations: list[Any] = [envs.reset()]
        actions = []
        for _ in range(envs.env.nominal_model.max_steps - 1):
            actions.append(policy(observations[-1]))
            observations.append(envs.step(actions[-1])[0])
    return Movements(np.array(observations), np.array(actions))


def develop(seed: int, steps: int) -> Development:
    generator = np.random.default_rng(seed)
    preset = hyperparameters("ppo", {}, ENV)
    free, touching = (
        make_vec_env(ENV, preset.n_envs, seed, pole=pole, workers=1) for pole in (False, True)
    )
    nominal, unseen = free.env.nominal_model, seed + 10**6

    def twitch(observations: NDArray) -> NDArray:
        return generator.uniform(-1, 1, (len(observations), 1))

    def actor(observations: NDArray) -> NDArray:
        return model.predict(observations)[0]

    def run_loop(pole: bool) -> dict[str, Movements]:
        seen = {"random": _watch(twitch, pole, unseen), STAGES[0]: _watch(actor, pole, unseen)}
        # Development is quickest at first, so midway is taken on a logarithmic scale.
        for stage, share in zip(STAGES[1:], (0.2, 0.8), strict=True):
            learn(model, round(share * steps))
            seen[stage] = _watch(actor, pole, unseen)
        return seen

    with torch_threads(1), closing(free), closing(touching):
        first = FreeMotionLoop(nominal, preset.n_envs, seed)
        model = preset.build(
            VecIntrinsicReward(free, first, _BONUS_SD, 0), seed % 2**32, decays=False
        )
        in_air = run_loop(pole=False)
        for episode in range(_CONSOLIDATION_EPISODES):
            for before, actions, after in _watch(
                actor, False, seed + episode, preset.n_envs
            ).transitions():
                first.networks.predict(first.causes(before, actions), first.effects(after))
        model.set_env(VecIntrinsicReward(touching, ContactLoop(nominal, first, seed), _BONUS_SD, 0))
        on_pole = run_loop(pole=True)
    errors = {name: _learning_curve(nominal, in_air[name], unseen) for name in ("late", "random")}
    return Development(in_air, on_pole, errors)


def _learning_curve(nominal: Any, lessons: Movements, seed: int) -> NDArray:
    """The test is movement of neither policy's kind: each action is held for a random time."""
    generator, held = np.random.default_rng(seed), np.zeros((_WATCHED, 1))

    def wander(_: NDArray) -> NDArray:
        changes = generator.random(held.shape) < 0.15
        held[changes] = generator.uniform(-1, 1, changes.sum())
        return held.copy()

    tests = list(_watch(wander, False, seed).transitions())[30::7]
    loop, curve = FreeMotionLoop(nominal, _WATCHED, seed), []
    for before, actions, after in lessons.transitions():
        loop.networks.predict(loop.causes(before, actions), loop.effects(after))
        misses = [loop.networks.predict(loop.causes(b, a)) - loop.effects(c) for b, a, c in tests]
        curve.append(np.sqrt(np.mean(np.square(misses))))
    return np.array(curve)
