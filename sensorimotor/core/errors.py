"""The errors that the package raises, each with a one-line message."""

from collections.abc import Iterable
from difflib import get_close_matches

_MIN_SIMILARITY = 0.65
_MAX_LISTED_CHOICES = 40


class SensorimotorError(Exception):
    """Base of every error that the package raises on purpose."""


class InputError(SensorimotorError, ValueError):
    """A setting, name, action or file is wrong. Nothing has been changed."""


class UnexpectedKeywordError(InputError, TypeError):
    """An environment has no such setting. Libraries probe for keywords by catching `TypeError`."""


class MissingExtraError(SensorimotorError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class SimulationError(SensorimotorError, RuntimeError):
    """A simulation diverged, so it has no result. `member` is its place in the batch."""

    def __init__(self, message: str, member: int = 0) -> None:
        super().__init__(message)
        self.member = member


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`."""
    return InputError(f"unknown {kind} {name!r}; {suggest_name(name, choices)}")


def suggest_name(name: object, choices: Iterable[str]) -> str:
    """Return a hint that names the closest of `choices` if one is close, or else lists them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if not by_folded:
        return "there are none to choose from"
    listing = ", ".join(list(by_folded.values())[:_MAX_LISTED_CHOICES])
    listing += ", ..." * (len(by_folded) > _MAX_LISTED_CHOICES)
    matches = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=_MIN_SIMILARITY)
    containing = [choice for choice in by_folded if str(name).casefold() in choice]
    matches = matches or containing * (len(containing) == 1)
    if not matches:
        return f"choices: {listing}"
    return f"did you mean {by_folded[matches[0]]!r}?" + f" (choices: {listing})" * (
        len(by_folded) <= 10
    )
