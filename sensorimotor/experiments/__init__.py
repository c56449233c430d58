"""The jobs: comparing controllers, training agents and re-running published experiments."""

lazy from sensorimotor.experiments.catalogue import list_available
lazy from sensorimotor.experiments.comparison import Comparison, compare, compare_study
lazy from sensorimotor.experiments.demonstration import demo
lazy from sensorimotor.experiments.fitting.fits import fit
lazy from sensorimotor.experiments.protocol_files import load_protocol
lazy from sensorimotor.experiments.reproduction import reproduce
lazy from sensorimotor.experiments.runner import Recording
lazy from sensorimotor.experiments.study_options import read_study
lazy from sensorimotor.experiments.training_run import train
lazy from sensorimotor.experiments.training_study import train_study
lazy from sensorimotor.experiments.viewing import show

__all__ = [
    "Comparison",
    "Recording",
    "compare",
    "compare_study",
    "demo",
    "fit",
    "list_available",
    "load_protocol",
    "read_study",
    "reproduce",
    "show",
    "train",
    "train_study",
]
