"""Users' text in files that a spreadsheet may open."""


def as_text(cell: str) -> str:
    """Return the cell, with an apostrophe in front if a spreadsheet would otherwise run it as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
