"""`show`: watch a controller, in a window or as a video."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import imageio.v2 as imageio
import imageio_ffmpeg
import numpy as np
import pandas as pd

from sensorimotor.controllers.catalogue import controllers_of
from sensorimotor.core.documents import atomic
from sensorimotor.core.errors import InputError, SensorimotorError
from sensorimotor.core.run_record import RECORD
from sensorimotor.core.settings import check_count
from sensorimotor.envs.batch import Batch
from sensorimotor.experiments.comparison import choose_protocol
from sensorimotor.experiments.contenders import ControllerLike, factories
from sensorimotor.experiments.progress import progress_bar
from sensorimotor.experiments.protocol import MAX_TRIALS
from sensorimotor.experiments.protocol_files import ProtocolLike
from sensorimotor.experiments.replay import replay_of
from sensorimotor.experiments.simulation import Apparatus, Simulation

DEFAULT_TRIALS = 5
_FRAMES_PER_SECOND = 25
_VIDEO_SUFFIXES = (".mp4", ".gif")


def show(
    env: str | Path,
    controller: ControllerLike | None = None,
    *,
    video: str | Path | None = None,
    trials: int | None = None,
    protocol: ProtocolLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    subject: int = 1,
    overwrite: bool = False,
    progress: bool = False,
) -> pd.DataFrame:
    """Show one subject's trials in PyBullet, in real time, and return their results.

    The controller is the environment's reference unless one is given. Without a `video` file
    (.mp4 or .gif), a window opens. If `env` is the folder of a comparison that recorded its
    trajectories, that `subject`'s first trials are replayed. `settings` and `seed` then pick a
    study's point.
    """
    video_path = None if video is None else Path(video).expanduser()
    if (run_directory := Path(env).expanduser()).joinpath(RECORD).exists():
        if protocol is not None:
            raise InputError("a replay has the protocol that it was recorded with")
        simulation = replay_of(
            run_directory,
            controller,
            subject,
            {**(settings or {}), **({} if seed is None else {"seed": seed})},
        )
        trials = check_count("trials", DEFAULT_TRIALS if trials is None else trials, 1, MAX_TRIALS)
    else:
        apparatus = Apparatus.of(str(env), {"engine": "bullet", **(settings or {})})
        plan = choose_protocol(
            str(env), trials, protocol, min(DEFAULT_TRIALS, apparatus.task.usual_trials)
        )
        makers = factories([controller or next(iter(controllers_of(str(env))))], str(env))
        simulation = Simulation(apparatus, makers, plan, subject, seed or 0)
    shown = min(trials or MAX_TRIALS, len(simulation.protocol))
    if video_path is not None:
        _check_video_path(video_path, overwrite)
    with (
        closing(simulation.apparatus.open(1, "rgb_array" if video else "human")) as batch,
        _filming(batch, video_path) if video_path else nullcontext(lambda: batch.render(0)) as draw,
        progress_bar("Showing", shown, progress) as report,
    ):

        def on_step() -> None:
            draw()
            report(int(batch.progress["trial"][0]) - 1)

        return simulation.watch(batch, on_step, shown).without_empty_columns().trials


def _check_video_path(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _VIDEO_SUFFIXES:
        raise InputError(f"{path}: a video must end in {' or '.join(_VIDEO_SUFFIXES)}")
    if path.is_dir() or (path.exists() and not overwrite):
        raise InputError(f"{path} exists; choose another file or pass --overwrite")


@contextmanager
def _filming(batch: Batch, path: Path) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each step, which takes a frame when one is due."""
    dt = batch.layout.model.dt
    stride, frame_count = max(round(1 / (_FRAMES_PER_SECOND * dt)), 1), 0
    interval = stride * dt
    is_gif = path.suffix.lower() == ".gif"
    options: Any = {"duration": 1000 * interval, "loop": 0} if is_gif else {"fps": 1 / interval}
    failure = f"the encoder could not write {path}; the disk may be full"
    with atomic(path) as scratch:
        scratch.touch()  # an unwritable place fails here, and not inside the encoder
        with imageio.get_writer(scratch, **options) as writer:

            def draw() -> None:
                nonlocal frame_count
                if (batch.count_steps()[0] - 1) % stride == 0:
                    frame, frame_count = np.asarray(batch.render(0)), frame_count + 1
                    try:
                        writer.append_data(frame)
                    except OSError as error:
                        raise SensorimotorError(failure) from error

            yield draw
        if not is_gif and _count_frames(scratch) != frame_count:
            raise SensorimotorError(failure)


def _count_frames(path: Path) -> int:
    """Return the frames that can be read from an mp4. imageio ignores its encoder's exit status."""
    try:
        return imageio_ffmpeg.count_frames_and_secs(path)[0]
    except RuntimeError:
        return 0
