"""Small matrices. Those of three by three are tuples of columns."""

from typing import Any

from numpy.typing import NDArray

from sensorimotor.core.jit import formula
from sensorimotor.physics.spatial import Vector3, cross, minus, plus, plus_times, times

type Matrix = Any


@formula
def added(a: Matrix, b: Matrix) -> Matrix:
    return plus(a[0], b[0]), plus(a[1], b[1]), plus(a[2], b[2])


@formula
def subtracted(a: Matrix, b: Matrix) -> Matrix:
    return minus(a[0], b[0]), minus(a[1], b[1]), minus(a[2], b[2])


@formula
def applied(matrix: Matrix, vector: Vector3) -> Vector3:
    x, y, z = vector
    return plus_times(plus_times(times(x, matrix[0]), y, matrix[1]), z, matrix[2])


@formula
def product(a: Matrix, b: Matrix) -> Matrix:
    return applied(a, b[0]), applied(a, b[1]), applied(a, b[2])


@formula
def outer(column: Vector3, row: Vector3) -> Matrix:
    return times(row[0], column), times(row[1], column), times(row[2], column)


@formula
def plus_diagonal(matrix: Matrix, value: float) -> Matrix:
    a, b, c = matrix
    return (a[0] + value, a[1], a[2]), (b[0], b[1] + value, b[2]), (c[0], c[1], c[2] + value)


@formula
def plus_cross(matrix: Matrix, vector: Vector3) -> Matrix:
    """`matrix` plus the one that takes v to `vector` x v."""
    (a, b, c), (x, y, z) = matrix, vector
    return (a[0], a[1] + z, a[2] - y), (b[0] - z, b[1], b[2] + x), (c[0] + y, c[1] - x, c[2])


@formula
def cross_after(vector: Vector3, matrix: Matrix) -> Matrix:
    """Takes v to `vector` x (`matrix` v)."""
    return cross(vector, matrix[0]), cross(vector, matrix[1]), cross(vector, matrix[2])


@formula
def cross_before(matrix: Matrix, vector: Vector3) -> Matrix:
    """Takes v to `matrix` (`vector` x v)."""
    (a, b, c), (x, y, z) = matrix, vector
    return (
        minus(times(z, b), times(y, c)),
        minus(times(x, c), times(z, a)),
        minus(times(y, a), times(x, b)),
    )


@formula
def factorised(matrix: Matrix) -> Matrix:
    """The LU factors in one matrix, with the pivots inverted.

    Unlike the inverse by cofactors, they stay accurate when one direction is far the stiffest.
    """
    a, b, c = matrix
    first = 1 / a[0]
    a1, a2 = a[1] * first, a[2] * first
    second = 1 / (b[1] - a1 * b[0])
    b2, c1 = (b[2] - a2 * b[0]) * second, c[1] - a1 * c[0]
    return (first, a1, a2), (b[0], second, b2), (c[0], c1, 1 / (c[2] - a2 * c[0] - b2 * c1))


@formula
def solved(factors: Matrix, vector: Vector3) -> Vector3:
    a, b, c = factors
    middle = vector[1] - a[1] * vector[0]
    z = (vector[2] - a[2] * vector[0] - b[2] * middle) * c[2]
    y = (middle - c[1] * z) * b[1]
    return (vector[0] - c[0] * z - b[0] * y) * a[0], y, z


@formula
def all_solved(factors: Matrix, matrix: Matrix) -> Matrix:
    return solved(factors, matrix[0]), solved(factors, matrix[1]), solved(factors, matrix[2])


@formula
def solve_in_place(matrix: NDArray, columns: NDArray) -> None:
    """Gauss-Jordan elimination, for a symmetric positive array of any size. It is used up."""
    for pivot in range(len(matrix)):
        for row in range(len(matrix)):
            factor = matrix[row, pivot] / matrix[pivot, pivot] * (row != pivot)
            for column in range(columns.shape[1]):
                columns[row, column] -= factor * columns[pivot, column]
            for column in range(len(matrix)):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(len(matrix)):
        for column in range(columns.shape[1]):
            columns[row, column] /= matrix[row, row]
