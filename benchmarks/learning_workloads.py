"""Evolution, babbling and fitting, each beside the plain way to write it."""

import time

import numpy as np

from benchmarks.timing import rate

OBJECTS, DELAY_STEPS = 32, 5
TWO_RATES = (0.6, 0.3, 0.99, 0.05)


def evolution(population: str = "30") -> float:
    """Steps of one catcher in a second, with selection and mutation."""
    from sensorimotor.envs.batch import Batch
    from sensorimotor.envs.delayed_catch import DelayedCatch
    from sensorimotor.training.evolution.genetic import Evolution, Genetic
    from sensorimotor.training.presets import preset_values

    preset = Genetic.check(preset_values("ga", "DelayedCatch") | {"population": int(population)})
    evolving, steps = Evolution([Batch(DelayedCatch(), preset.population)], preset, 0), []
    return rate(lambda: steps.append(evolving.advance().steps)) * np.mean(steps)


def numpy_evolution(population: str = "30") -> float:
    """The same networks and task, with the population as arrays, in the paper's units."""
    generator, size = np.random.default_rng(0), int(population)
    weights, biases = generator.uniform(-6, 6, (size, 11, 11)), generator.uniform(-3, 3, (size, 11))
    rates, steps = 7 / generator.uniform(25, 2000, (size, 11)), []

    def generation() -> None:
        states, outputs = np.zeros((2, size, 11))
        late, positions, caught, step = np.zeros((DELAY_STEPS, size, 3)), np.zeros(size), 0, 0
        for _ in range(OBJECTS):
            place, speed = generator.uniform(0, 28), generator.choice(np.arange(4, 17, 2)) / 1000
            for height in np.arange(25, 0, -7 * speed):
                distances, inputs = (
                    np.abs((place - positions + 14) % 28 - 14),
                    late[step % DELAY_STEPS],
                )
                drive = (weights @ outputs[..., None])[..., 0]
                drive[:, :3] = 10 * inputs
                inputs[:, 0] = distances / 6 * (distances <= 6) if height <= 16 else 0
                inputs[:, 1] = height % 1 < 0.25
                states += rates * (drive - states)
                outputs = 1 / (1 + np.exp(-states - biases))
                positions += 0.1 * np.sign(outputs[:, 9] - 0.5) * outputs[:, 10]
                step += 1
            caught = caught + (distances < 4)
        steps.append(step * size)

    return rate(generation) * np.mean(steps)


def babbling(joints: str) -> float:
    """Seconds for one subject."""
    import gymnasium as gym

    from sensorimotor.controllers import make_controller

    direct = make_controller(
        "direct", gym.make_vec("sensorimotor/RedundantReach-v0", joints=int(joints))
    )
    return 1 / rate(lambda: direct.start(np.arange(1)))


def _two_rates(parameters: tuple[float, ...], perturbations: list[float]) -> list[float]:
    fast_retention, fast_rate, slow_retention, slow_rate = map(float, parameters)
    fast, slow, responses = 0.0, 0.0, []
    for perturbation in perturbations:
        responses.append(fast + slow)
        error = perturbation - fast - slow
        fast, slow = (
            fast_retention * fast + fast_rate * error,
            slow_retention * slow + slow_rate * error,
        )
    return responses


def _people(count: int, trials: int) -> tuple[list[float], np.ndarray]:
    perturbations = np.resize(np.repeat([0.0, 30, -30, 0], [20, 100, 12, 32]), trials).tolist()
    noise = np.random.default_rng(0).normal(0, 4, (count, trials))
    return perturbations, _two_rates(TWO_RATES, perturbations) + noise


def fitting(people: str, trials: str, *models: str) -> float:
    """People in a second, through `fit`, with the reading, intervals and held-out scores."""
    import pandas as pd

    from sensorimotor.experiments import fit

    perturbations, responses = _people(int(people), int(trials))
    data = pd.DataFrame(responses.T).assign(trial=range(int(trials)), perturbation=perturbations)
    return rate(lambda: fit(data, models), int(people))


def scipy_fitting(trials: str) -> float:
    """People in a second: only the two-rate estimates, from as many starts."""
    from scipy.optimize import minimize

    (perturbations, people), generator = _people(4, int(trials)), np.random.default_rng(0)
    started = time.perf_counter()
    for responses in people:
        for start in generator.uniform((0, 0, 0.8, 0), (0.9, 0.5, 1, 0.2), (12, 4)):
            minimize(
                lambda point, own: np.sum((_two_rates(point, perturbations) - own) ** 2),
                start,
                args=(responses,),
                bounds=[(0, 1)] * 4,
            )
    return len(people) / (time.perf_counter() - started)
