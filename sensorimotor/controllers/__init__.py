"""Bayesian observers, planners and neural models. They see observations only."""

lazy from sensorimotor.controllers.base import Controller
lazy from sensorimotor.controllers.catalogue import make_controller, register_controller
lazy from sensorimotor.controllers.evolved_agent import EvolvedAgent
lazy from sensorimotor.controllers.exploring.particle_filter import TactileSlam

__all__ = ["Controller", "EvolvedAgent", "TactileSlam", "make_controller", "register_controller"]
