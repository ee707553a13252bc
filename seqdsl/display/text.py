"""Printing users' text so that it stays text."""

import sys
from collections.abc import Iterable, Sequence


def plain(text: object) -> str:
    """With anything that a terminal would act on written as an escape. Line breaks stay."""
    return "".join(
        character if character.isprintable() or character == "\n" else ascii(character)[1:-1]
        for character in str(text)
    )


class Terminal:
    """Stands in for `sys.stdout.buffer`, where a person is reading what a file would hold."""

    def write(self, rows: bytes) -> None:
        sys.stdout.write(plain(bytes(rows).decode()))


def note(text: str) -> None:
    print(f"note: {plain(text)}", file=sys.stderr)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Columns of figures are aligned to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[plain(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, header in enumerate(headers):
        figures = position > 0 and all(_is_figure(row[position]) for row in cells)
        table.add_column(
            Text(plain(header)), justify="right" if figures else "left", overflow="fold"
        )
    for row in cells:
        table.add_row(*map(Text, row))
    # In a file or a pipe, a row stays on one line.
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 1000)
    if title:
        console.print(Text(plain(title), style="bold"))
    console.print(table)
    console.print()


def _is_figure(text: str) -> bool:
    return not text.strip("0123456789.,-+e%")
