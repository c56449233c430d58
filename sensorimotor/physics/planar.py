"""Vectors and matrices in the plane, as tuples, which compiled code keeps in registers."""

import math
from typing import Any

from sensorimotor.core.jit import formula

type Vector = Any
"""Two numbers: a tuple, or an array when it is an argument."""
type Matrix = Any
"""Two rows of two numbers."""


@formula
def store(array: Vector, vector: Vector) -> None:
    array[0], array[1] = vector[0], vector[1]


@formula
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1]


@formula
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1]


@formula
def times(factor: float, vector: Vector) -> Vector:
    return factor * vector[0], factor * vector[1]


@formula
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1]


@formula
def cross(a: Vector, b: Vector) -> float:
    return a[0] * b[1] - a[1] * b[0]


@formula
def length(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))


@formula
def leftwards(vector: Vector) -> Vector:
    """`vector` after a quarter turn anticlockwise."""
    return -vector[1], vector[0]


@formula
def heading(angle: float) -> Vector:
    """The unit vector at `angle` from the x axis."""
    return math.cos(angle), math.sin(angle)


@formula
def small_heading(angle: float) -> Vector:
    """`heading` by its Taylor series: exact to rounding up to 0.04 rad, and to 1e-10 at 0.2."""
    square = angle * angle
    cosine = 1 + square * (-1 / 2 + square * (1 / 24 + square * (-1 / 720)))
    sine = angle * (1 + square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040))))
    return cosine, sine


@formula
def rotated(vector: Vector, turn: Vector) -> Vector:
    """`vector` turned by the angle whose `heading` is `turn`."""
    return vector[0] * turn[0] - vector[1] * turn[1], vector[0] * turn[1] + vector[1] * turn[0]


@formula
def apply(matrix: Matrix, vector: Vector) -> Vector:
    return dot(matrix[0], vector), dot(matrix[1], vector)


@formula
def transposed(matrix: Matrix) -> Matrix:
    return (matrix[0][0], matrix[1][0]), (matrix[0][1], matrix[1][1])


@formula
def solve(matrix: Matrix, vector: Vector) -> Vector:
    """The x for which `apply(matrix, x)` is `vector`."""
    first, second = transposed(matrix)
    return times(1 / cross(first, second), (cross(vector, second), cross(first, vector)))
