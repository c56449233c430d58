"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress


@contextmanager
def progress_bar(title: str, total: float, shown: bool) -> Iterator[Callable[..., None]]:
    """Gives a function to call with the amount done so far, and optionally the item now under way.

    A log file gets a line for each item, or else for each tenth.
    """
    console = Console(stderr=True)
    tenths_logged = 0

    def update(done: float, item: str = "") -> None:
        nonlocal tenths_logged
        description = escape(f"{title} {item}".strip())
        bar.update(task, completed=done, description=description)
        tenths = min(int(10 * done / total), 10)
        if shown and not console.is_terminal and (item or tenths > tenths_logged):
            tenths_logged = tenths
            console.print(f"{description}: {10 * tenths}%")

    with Progress(
        console=console, transient=True, disable=not (shown and console.is_terminal)
    ) as bar:
        task = bar.add_task(escape(title), total=total)
        yield update
