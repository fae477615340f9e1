"""Splitting Markdown, with the LaTeX that transcribers mix into it, into plain rows and cells."""

import re
from typing import NamedTuple

_OPEN = r"\\begin\{tabular\}(?:\[\w\])?(?:\{(?:[^{}]|\{[^{}]*\})*\})?"
_TABULAR = re.compile(rf"({_OPEN}|\\end\{{tabular\}})")
_RULE = re.compile(r"\\(?:hline|toprule|midrule|bottomrule)|\\cline ?\{[^{}]*\}")
_BREAK = re.compile(r"\\\\(?:\[-?[\d.]+ ?(?:pt|mm|cm|em|ex)\])?")
_SPAN = re.compile(r"\\multicolumn\{(\d{1,2})\}\{[^}]{0,80}\}")
_DIVIDER = re.compile(r"[\s|:]*-[\s|:-]*")
_SYMBOLS = {"times": "\N{MULTIPLICATION SIGN}", "pm": "±", "circ": "°", "cdot": "·", "sim": "~"}
_SYMBOLS |= {"leq": "≤", "geq": "≥", "euro": "€", "pounds": "£", "mu": "μ", "quad": " "}
_MARKS = re.compile(
    r"\\(?:begin|end)\{\w+\*?\}|\\multi(?:column|row)(?:\[\w\])?\{[^}]{0,80}\}\{[^}]{0,80}\}"
    r"|\\([%$&#_{}|*])|\\([A-Za-z]+)\*?|\\[()\[\]\\,; ]|[{}^~]|\*\*"
)
_LEAD = re.compile(r"^#+ |^[-*] (?!\\?[\d$€£])")
"""A heading's or a bullet's mark. In a cell, "# of units" and "- 5" mean what they say."""


class Row(NamedTuple):
    cells: tuple[str, ...]
    table: int | None = None
    """Rows of one table share a number. A line of running text has none, and one cell."""


def parse_markup(markup: str) -> list[Row]:
    rows: list[Row] = []
    for tabular, text in _outermost(markup):
        if tabular:
            table = len(rows)
            for line in _BREAK.split(_RULE.sub("", text)):
                rows.append(Row(_latex_cells(line), table))
            continue
        for line in map(str.strip, text.split("\n")):
            if _DIVIDER.fullmatch(line):
                continue
            if line.startswith("|"):
                going_on = rows[-1].table if rows else None
                cells = re.split(r"(?<!\\)\|", re.sub(r"(?<!\\)\|$", "", line[1:]))
                rows.append(
                    Row(tuple(map(_plain, cells)), len(rows) if going_on is None else going_on)
                )
            else:
                rows.append(Row((_plain(_LEAD.sub("", line)),)))
    return [row for row in rows if any(row.cells)]


def _outermost(markup: str) -> list[tuple[bool, str]]:
    """Text and tables by turns. A table within a cell only breaks its lines, and is flattened."""
    parts, depth = [(False, "")], 0
    for at, piece in enumerate(_TABULAR.split(markup)):
        if at % 2 == 0:
            flat = re.sub(r"\\\\|(?<!\\)&", " ", piece) if depth > 1 else piece
            parts[-1] = (parts[-1][0], parts[-1][1] + flat)
        else:
            depth = depth + 1 if piece.startswith("\\begin") else max(depth - 1, 0)
            if (depth > 0) != parts[-1][0]:
                parts.append((depth > 0, ""))
    return parts


def _latex_cells(line: str) -> tuple[str, ...]:
    cells: list[str] = []
    for cell in re.split(r"(?<!\\)&", line):
        span = _SPAN.search(cell)
        cells += [_plain(cell), *[""] * (int(span[1]) - 1 if span else 0)]
    return tuple(cells)


def _plain(text: str) -> str:
    # Within mathematics, "\( \$ 5 \)" and "\( 12 \% \)" have spaces that the page has not.
    text = re.sub(r"(?<=\\\$) (?=\d)|(?<=\d) (?=\\%)", "", text.strip())
    text = re.sub(r"(?<=\d)(?=\\frac)", " ", text)
    text = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2", text)

    def spelt(mark: re.Match[str]) -> str:
        return mark[1] or _SYMBOLS.get(mark[2], " " if mark[0] in ("~", "\\\\", "\\ ") else "")

    return " ".join(_MARKS.sub(spelt, text).split())
