"""The small networks whose mistakes make an agent curious."""

import itertools
import math

import torch
from torch import Tensor, nn


class Ensemble(nn.Module):
    """Independent perceptrons with two hidden layers, run together as [member, row, feature]."""

    def __init__(
        self, inputs: int, width: int, outputs: int, generator: torch.Generator, members: int = 1
    ) -> None:
        super().__init__()
        self.members = members

        def drawn(*shape: int, fan_in: float) -> Tensor:
            return (2 * torch.rand(members, *shape, generator=generator) - 1) / math.sqrt(fan_in)

        sizes = list(itertools.pairwise([inputs, width, width, outputs]))
        self.weights = nn.ParameterList(drawn(a, b, fan_in=a / 3) for a, b in sizes)
        self.biases = nn.ParameterList(drawn(1, b, fan_in=a) for a, b in sizes)
        # Looking them up by name takes longer than multiplying by them.
        self._layers = list(zip(self.weights, self.biases, strict=True))

    def forward(self, values: Tensor) -> Tensor:
        values = values.expand(self.members, -1, -1)
        for depth, (weight, bias) in enumerate(self._layers):
            values = torch.baddbmm(bias, values.relu() if depth else values, weight)
        return values


def squared_error(predicted: Tensor, actual: Tensor) -> Tensor:
    """For each row, as the mean over members and features."""
    return (predicted - actual).square().mean((0, 2))
