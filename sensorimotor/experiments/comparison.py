"""`compare`: controllers on the same seeded trials."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sensorimotor.core.documents import read_document
from sensorimotor.core.errors import InputError
from sensorimotor.core.registry import task_class
from sensorimotor.experiments.campaign import Campaign
from sensorimotor.experiments.contenders import ControllerLike
from sensorimotor.experiments.parts import PARTS, Parts
from sensorimotor.experiments.protocol import Protocol
from sensorimotor.experiments.protocol_files import ProtocolLike, load_protocol
from sensorimotor.experiments.results import Results
from sensorimotor.experiments.runner import Recording
from sensorimotor.experiments.sweeps import Sweep, points_of
from sensorimotor.experiments.workers import Workers

_PATHS_AT_EACH_END = 8
_BLOCKS_WITH_PATHS = 4


@dataclass(frozen=True)
class Comparison(Results):
    summary: dict[str, Any]
    """Each controller's means, and each pair's differences, with 95% intervals over subjects."""


def compare(
    env: str,
    controllers: Sequence[ControllerLike] | Mapping[str, ControllerLike],
    *,
    subjects: int = 20,
    trials: int | None = None,
    protocol: ProtocolLike | None = None,
    settings: Mapping[str, Any] | None = None,
    record: Recording | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> Comparison:
    """Run each controller through the same trials, with the same noise.

    Give a number of `trials` or a `protocol`; by default 100 trials, or fewer where they are long.
    `settings` are the environment's. Files are written only if `out` names a folder. By default,
    the first subject's early and late trials are recorded step by step.
    """
    plan = choose_protocol(env, trials, protocol, task_class(env).usual_trials)
    campaign = Campaign(
        env,
        controllers,
        plan,
        subjects,
        settings or {},
        points_of({}, [seed]),
        record or _early_and_late(plan),
    )
    crew = Workers.of(workers, scheduler)
    with campaign.open(out, overwrite, resume) as folder:
        campaign.run(parts := Parts(folder, remembered=True), folder, crew, progress)
        results = campaign.results(parts, 0, range(len(campaign.simulations[0].groups)))
        means = campaign.means(parts)
        if folder:
            campaign.write(parts, means, folder)
    return Comparison(**vars(results.without_empty_columns()), summary=means[0].summary())


def compare_study(
    env: str,
    controllers: Sequence[ControllerLike] | Mapping[str, ControllerLike],
    out: str | Path,
    *,
    sweep: Sweep | None = None,
    seeds: Iterable[int] = (0,),
    subjects: int = 20,
    trials: int | None = None,
    protocol: ProtocolLike | None = None,
    settings: Mapping[str, Any] | None = None,
    record: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """`compare` for each seed and each combination of the values in `sweep`, in little memory.

    The results go to `out`, and what is returned is its `summary.json`. With `record`, so do whole
    trajectories. With `resume`, only the work that `out` lacks is done.
    """
    plan = choose_protocol(env, trials, protocol, task_class(env).usual_trials)
    points = points_of(sweep or {}, seeds, settings or {})
    recording = replace(
        _early_and_late(plan) if len(points) == 1 else Recording(), trajectories=record
    )
    campaign = Campaign(env, controllers, plan, subjects, settings or {}, points, recording)
    crew = Workers.of(workers, scheduler)
    with campaign.open(Path(out), overwrite, resume) as folder:
        assert folder is not None
        parts, has_results = Parts(folder, remembered=False), campaign.has_results(folder)
        campaign.run(parts, folder, crew, progress, only_trajectories=has_results)
        if not has_results:
            campaign.write(parts, campaign.means(parts), folder)
        elif PARTS in folder.record.chunks:
            folder.remove(PARTS)
        return read_document(folder.path / "summary.json")


def choose_protocol(
    env: str, trials: int | None, protocol: ProtocolLike | None, default_trials: int
) -> Protocol:
    if protocol is None:
        return Protocol.plain(default_trials if trials is None else trials)
    if trials is not None:
        raise InputError("give a number of trials or a protocol, not both")
    return load_protocol(protocol, env)


def _early_and_late(protocol: Protocol) -> Recording:
    """The trials at both ends of each block, or of the whole protocol if it has many."""
    sizes = [block.trials for block in protocol.blocks]
    sizes = sizes if len(sizes) <= _BLOCKS_WITH_PATHS else [len(protocol)]
    blocks = np.split(np.arange(1, len(protocol) + 1), np.cumsum(sizes)[:-1])
    ends = [(*block[:_PATHS_AT_EACH_END], *block[-_PATHS_AT_EACH_END:]) for block in blocks]
    return Recording({int(trial) for trial in itertools.chain(*ends)})
