"""`demo`: a short comparison, with a report and a video."""

from pathlib import Path

from sensorimotor.core.run_folder import RunFolder
from sensorimotor.core.run_record import RECORD, RunRecord
from sensorimotor.experiments.comparison import Comparison, compare
from sensorimotor.experiments.viewing import show

VIDEO = "video.mp4"


def demo(out: str | Path, *, overwrite: bool = False, progress: bool = False) -> Comparison:
    """Three controllers meet a curl field and lose it again. The video is of `bayes` learning."""
    comparison = compare(
        "ForceField",
        ["bayes", "impedance", "lqg"],
        protocol="centre-out",
        out=out,
        overwrite=overwrite,
        progress=progress,
    )
    arguments = RunRecord.read(Path(out, RECORD).expanduser()).arguments
    with RunFolder(out, "compare", arguments, resume=True) as folder:
        settings = {"direction": "90 deg"}
        show(
            "ForceField", video=folder.claim(VIDEO), trials=8, settings=settings, progress=progress
        )
    return comparison
