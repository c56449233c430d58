"""A recorded subject, living their trials again from the actions that they took."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.controllers.base import Controller
from sensorimotor.core.documents import is_intact_archive, report_damage, to_json
from sensorimotor.core.errors import InputError, SimulationError, unknown_name
from sensorimotor.core.run_record import RECORD, RunRecord
from sensorimotor.core.settings import check_count
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.experiments.parts import TRAJECTORIES, file_name
from sensorimotor.experiments.protocol import Protocol
from sensorimotor.experiments.simulation import Apparatus, Simulation

_TOLERANCE = 0.01
"""Of a sense's range."""


class Replay(Controller):
    """It stops if what it senses is not what was recorded, and never shows another movement."""

    def __init__(self, model: NominalModel, rows: Mapping[str, NDArray]) -> None:
        super().__init__(model)
        self._rows = iter(zip(rows["observation"], rows["action"], strict=True))
        spans = [each.high - each.low for each in model.sensors.values()]
        self._spans = np.repeat(spans, [each.stop - each.start for each in model.slices.values()])

    def act(self, observations: NDArray) -> NDArray:
        sensed, action = next(self._rows)
        if (
            np.isnan(action).any()
            or (np.abs(observations[0] - sensed) > _TOLERANCE * self._spans).any()
        ):
            raise SimulationError(
                "the replay has left the recording; was that made by another version?"
            )
        return action[None]

    def end_trial(self, mask: NDArray, final_observations: NDArray, rewards: NDArray) -> None:
        super().end_trial(mask, final_observations, rewards)
        next(self._rows)


def replay_of(
    run_directory: Path, controller: Any, subject: int, levels: Mapping[str, Any]
) -> Simulation:
    """By default, of the first controller. `levels` pick a study's first point with them."""
    record = RunRecord.read(run_directory / RECORD)
    if record.command != "compare" or TRAJECTORIES not in record.chunks:
        raise InputError(f"{run_directory} has no trajectories; make them with compare --record")
    with report_damage(run_directory / RECORD):
        run = record.arguments
        label = str(controller or run["labels"][0])
        if label not in run["labels"]:
            raise unknown_name("recorded controller", label, run["labels"])
        index = _find_point(run["points"], levels, run_directory)
        point, protocol = run["points"][index], Protocol.from_description(run["protocol"])
        apparatus, seed = Apparatus.of(run["env"], point["given"]), point["seed"]
        group = (check_count("subject", subject, 1, run["subjects"]) - 1) // apparatus.group_size
        path = run_directory / TRAJECTORIES / file_name((index, run["labels"].index(label), group))
    if not is_intact_archive(path):
        raise InputError(
            f"{path} is missing or damaged; to restore it, repeat the comparison with --resume"
        )
    with report_damage(path), np.load(path) as arrays:
        rows = {
            name: arrays[name][arrays["subject"] == subject] for name in ("observation", "action")
        }
    return Simulation(apparatus, {label: partial(Replay, rows=rows)}, protocol, subject, seed)


def _find_point(
    points: list[dict[str, Any]], levels: Mapping[str, Any], run_directory: Path
) -> int:
    """Return the index of the first point with `levels`, as they were requested or simulated."""
    offered = [point["levels"] | {"seed": point["seed"]} for point in points]
    for index, (point, requested) in enumerate(zip(points, offered, strict=True)):
        if all(
            name in requested
            and json.loads(to_json(value)) in (requested[name], point["given"].get(name))
            for name, value in levels.items()
        ):
            return index
    raise InputError(f"{run_directory} has no point with {dict(levels)}; its first is {offered[0]}")
