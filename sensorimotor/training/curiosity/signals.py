"""What there is to be curious about: five ways to score a transition, and to learn from it."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sensorimotor.training.curiosity.networks import Ensemble, squared_error

_FEATURES = 16
_MEMBERS = 5
_LAG = 100
"""Updates over which the older model of `LearningProgress` catches up."""


class Transitions(NamedTuple):
    """Standardised, with a row for each."""

    observations: Tensor
    actions: Tensor
    following: Tensor
    changes: Tensor

    @property
    def causes(self) -> Tensor:
        return torch.cat([self.observations, self.actions], 1)


class Signal(nn.Module):
    def __init__(self, senses: int, motors: int, width: int, generator: torch.Generator) -> None:
        super().__init__()

    def score(self, batch: Transitions) -> Tensor:
        """How interesting each transition is."""
        raise NotImplementedError

    def loss(self, batch: Transitions) -> Tensor:
        return self.score(batch).mean()


class PredictionError(Signal):
    """The error of a forward model (Schmidhuber 1991)."""

    members = 1

    def __init__(self, senses: int, motors: int, width: int, generator: torch.Generator) -> None:
        super().__init__(senses, motors, width, generator)
        self.model = Ensemble(senses + motors, width, senses, generator, self.members)

    def score(self, batch: Transitions) -> Tensor:
        return squared_error(self.model(batch.causes), batch.changes)


class LearningProgress(PredictionError):
    """How much better the forward model predicts than it lately did (Kim et al. 2020)."""

    def __init__(self, senses: int, motors: int, width: int, generator: torch.Generator) -> None:
        super().__init__(senses, motors, width, generator)
        self.older = copy.deepcopy(self.model).requires_grad_(False)

    def score(self, batch: Transitions) -> Tensor:
        return squared_error(self.older(batch.causes), batch.changes) - super().score(batch)

    def loss(self, batch: Transitions) -> Tensor:
        for old, new in zip(self.older.parameters(), self.model.parameters(), strict=True):
            old.lerp_(new.detach(), 1 / _LAG)
        return super().score(batch).mean()


class Disagreement(PredictionError):
    """The variance among forward models that learn from different samples (Pathak et al. 2019)."""

    members = _MEMBERS

    def score(self, batch: Transitions) -> Tensor:
        predictions = self.model(batch.causes)
        return squared_error(predictions, predictions.mean(0))

    def loss(self, batch: Transitions) -> Tensor:
        rows = len(batch.changes) // self.members * self.members
        causes, changes = (
            each[:rows].unflatten(0, (self.members, -1)) for each in (batch.causes, batch.changes)
        )
        return squared_error(self.model(causes), changes).mean()


class IntrinsicCuriosityModule(Signal):
    """Prediction error in features that tell which action was taken (Pathak et al. 2017)."""

    def __init__(self, senses: int, motors: int, width: int, generator: torch.Generator) -> None:
        super().__init__(senses, motors, width, generator)
        self.encoder = Ensemble(senses, width, _FEATURES, generator)
        self.inverse_model = Ensemble(2 * _FEATURES, width, motors, generator)
        self.forward_model = Ensemble(_FEATURES + motors, width, _FEATURES, generator)

    def _features(self, batch: Transitions) -> tuple[Tensor, ...]:
        return self.encoder(torch.cat([batch.observations, batch.following]))[0].chunk(2)

    def _forward_error(self, before: Tensor, after: Tensor, actions: Tensor) -> Tensor:
        return squared_error(self.forward_model(torch.cat([before, actions], 1)), after - before)

    def score(self, batch: Transitions) -> Tensor:
        before, after = self._features(batch)
        return self._forward_error(before, after, batch.actions)

    def loss(self, batch: Transitions) -> Tensor:
        before, after = self._features(batch)
        inverse = squared_error(self.inverse_model(torch.cat([before, after], 1)), batch.actions)
        return (
            inverse + self._forward_error(before.detach(), after.detach(), batch.actions)
        ).mean()


class RandomNetworkDistillation(Signal):
    """The error in copying a fixed random function of the observation (Burda et al. 2019)."""

    def __init__(self, senses: int, motors: int, width: int, generator: torch.Generator) -> None:
        super().__init__(senses, motors, width, generator)
        self.target = Ensemble(senses, width, _FEATURES, generator).requires_grad_(False)
        self.model = Ensemble(senses, width, _FEATURES, generator)

    def score(self, batch: Transitions) -> Tensor:
        return squared_error(self.model(batch.following), self.target(batch.following))


SIGNALS: dict[str, type[Signal]] = {
    "prediction-error": PredictionError,
    "learning-progress": LearningProgress,
    "icm": IntrinsicCuriosityModule,
    "rnd": RandomNetworkDistillation,
    "disagreement": Disagreement,
}
