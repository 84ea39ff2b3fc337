"""Markdown tables, printed as they are measured."""


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(_text, cells))} |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print(f"|{'---|' * len(names)}")


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1}f}\N{MULTIPLICATION SIGN}"


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.{3 if cell < 1 else 2 if cell < 10 else 1 if cell < 100 else 0}f}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
