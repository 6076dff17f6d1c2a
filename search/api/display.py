"""A leaderboard in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from search.results.formats import leading_rows, segment_tables, table_cells
from search.results.leaderboard import Leaderboard
from search.results.sentences import headline, remarks, title


def as_html(board: Leaderboard, folder: Path, top: int) -> str:
    """It takes the notebook's own colours and table style. `tex2jax_ignore` keeps a user's $ from becoming maths."""
    tables = "".join(map(_table, (table_cells(board, leading_rows(board, top)), *segment_tables(board))))
    notes = [*remarks(board), *(f"Warning: {warning}" for warning in board.warnings), f"Folder: {folder}"]
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(headline(board))}</b></p>'
        f"<p>{escape(title(board))}</p>{tables}"
        f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in notes)}</ul></div>"
    )


def _table(cells: Sequence[list[str]]) -> str:
    body = "".join(f"<tr>{_tagged('td', row)}</tr>" for row in cells[1:])
    return (
        '<div style="overflow-x: auto"><table class="dataframe">'
        f"<thead><tr>{_tagged('th', cells[0])}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _tagged(tag: str, texts: Iterable[str]) -> str:
    return "".join(f'<{tag} style="text-align: left; white-space: nowrap">{escape(text)}</{tag}>' for text in texts)
