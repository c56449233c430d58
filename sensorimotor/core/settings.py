"""Typed, validated settings whose errors are one line that names the setting."""

import ast
import math
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from numpy.typing import NDArray
from pydantic.fields import FieldInfo

from sensorimotor.core.errors import InputError, unknown_name


class Settings(pydantic.BaseModel):
    """A frozen group of settings. The docstring under each one is its line in the manual."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def check(cls, values: Mapping[str, Any], kind: str = "setting") -> Self:
        """Validate `values`, or raise an `InputError` that names the first wrong one."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown_name(kind, name, cls.model_fields)
        try:
            return cls.model_validate({name: plain(value) for name, value in values.items()})
        except pydantic.ValidationError as error:
            raise InputError(_first_fault(error, values, kind)) from None

    def given(self) -> dict[str, Any]:
        """The settings that were set explicitly."""
        return {name: value for name, value in self if name in self.model_fields_set}


def _first_fault(error: pydantic.ValidationError, values: Mapping[str, Any], kind: str) -> str:
    fault = error.errors()[0]
    cause = (fault["msg"][0].lower() + fault["msg"][1:]).removeprefix("value error, ")
    if not fault["loc"]:
        return cause
    name = str(fault["loc"][0])
    if name not in values:
        return f"{kind} {name!r} is missing"
    if fault["type"] == "missing":
        cause = "it has too few numbers"
    return f"{kind} {name}={plain(values[name])!r}: {cause}"


def plain(value: Any) -> Any:
    """NumPy arrays and scalars as Python's own lists and numbers."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def accepts(field: FieldInfo, value: Any) -> bool:
    try:
        pydantic.TypeAdapter(field.rebuild_annotation()).validate_python(value)
    except pydantic.ValidationError:
        return False
    return True


def one_of(kind: str, choices: Iterable[str]) -> pydantic.BeforeValidator:
    """A validator that accepts text from `choices` in any letter case, or names the nearest."""
    names = tuple(choices)

    def choose(value: Any) -> Any:
        if isinstance(value, str) and value.casefold() not in names:
            raise unknown_name(kind, value, names)
        return value.casefold() if isinstance(value, str) else value

    return pydantic.BeforeValidator(choose)


def _radians(value: Any) -> float:
    in_degrees = re.fullmatch(r"(.+?)\s*(?:deg|degrees|°)", str(value), re.IGNORECASE)
    try:
        angle = math.radians(float(in_degrees[1])) if in_degrees else float(value)
    except TypeError, ValueError:
        raise ValueError("an angle is a number of radians, or text such as '30 deg'") from None
    if abs(angle) > math.tau + 1e-3:
        raise ValueError("more than a full turn; angles are in radians unless written as '30 deg'")
    return angle


Angle = Annotated[float, pydantic.BeforeValidator(_radians)]
"""Radians, or text such as `30 deg`."""


def parse_value(text: str) -> Any:
    """A typed value from a command line or a table cell: a number, a list, a flag or text."""
    text = text.strip()
    if text.casefold() in ("true", "false"):
        return text.casefold() == "true"
    if text.startswith("(") and "," not in text:
        return text  # a spreadsheet's (1.5) is negative, and Python's is not
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, RecursionError:
        return text


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`["width=0.2"]` as `{"width": 0.2}`."""
    values = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not (equals and name.strip() and text.strip()):
            raise InputError(f"expected KEY=VALUE, got {assignment!r}")
        values[name.strip()] = parse_value(text)
    return values


def parse_listed(text: str | None) -> dict[str, Any]:
    """`"width=0.2,start=(0, 1)"` as `{"width": 0.2, "start": (0, 1)}`."""
    return parse_assignments(re.split(r",(?=\s*\w+\s*=)", text) if text else [])


def finite_array(name: str, value: Any, shape: tuple[Any, ...]) -> NDArray[np.float64]:
    """`value` as finite floats of that shape, or an error that names it.

    A shape that begins with `None` takes any number of rows.
    """
    wanted = str(shape).replace("None", "n")
    try:
        array = np.array(value, float, order="C")
    except TypeError, ValueError:
        raise InputError(f"{name} must be numbers, in the shape {wanted}") from None
    if shape[:1] == (None,) and array.ndim:
        shape = (len(array), *shape[1:])
        array = array if len(array) else array.reshape(shape)
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {wanted}, got {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite")
    return array


def check_choice(name: str, chosen: int | None, count: int, among: str) -> None:
    """Refuse an index past the end of a list of settings."""
    if chosen is not None and chosen >= count:
        raise InputError(f"{name}={chosen}: there are {count} {among}, counted from 0")


def check_count(name: str, value: Any, low: int, high: int) -> int:
    """`value` as a whole number from `low` to `high`, or an error that names it."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise InputError(f"{name} must be a whole number, got {value!r}")
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, got {value:,}")
    return int(value)
