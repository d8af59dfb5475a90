"""A bar chart of events a second. It brings its own background, so that it reads the same on any page."""

from html import escape

from harness.results import Results
from harness.standings import by_source

WIDTH, MARGIN, BARS_AT, LONGEST_BAR, ROW = 680, 20, 220, 380, 26
INK, MUTED, OURS, THEIRS = "#1f2328", "#59636e", "#0969da", "#9aa4af"


def _text(x: float, y: float, text: str, color: str = INK, *, bold: bool = False, size: int = 13) -> str:
    weight = 700 if bold else 400
    return f'<text x="{x:.0f}" y="{y}" fill="{color}" font-size="{size}" font-weight="{weight}">{escape(text)}</text>'


def svg(results: Results) -> str:
    sources = by_source(results)
    everyone = [standing for standings in sources.values() for standing in standings]
    fastest = max(standing.rate for standing in everyone)
    title = "Million events a second (more is better)"
    shapes = [
        _text(MARGIN, 32, title, bold=True, size=16),
        _text(MARGIN, 52, f"{results.orders:,} orders; {results.machine}", MUTED, size=12),
    ]
    y = 56
    for source, standings in sources.items():
        y += ROW + 6
        shapes.append(_text(MARGIN, y, f"From {source}", MUTED, bold=True))
        for standing in standings:
            y += ROW
            ours, length = standing.is_accrue, LONGEST_BAR * standing.rate / fastest
            label = standing.contestant.title + ("" if standing.contestant.output.startswith("whole") else " *")
            color = OURS if ours else THEIRS
            shapes += [
                _text(MARGIN, y, label, bold=ours),
                f'<rect x="{BARS_AT}" y="{y - 14}" width="{length:.1f}" height="18" rx="2" fill="{color}"/>',
                _text(BARS_AT + length + 8, y, f"{standing.rate / 1e6:.2f}", bold=ours),
            ]
    y += ROW + 6
    shapes.append(
        _text(MARGIN, y, "* Does only the pivot. The others write the whole table to Parquet.", MUTED, size=12)
    )
    height = y + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
            ' role="img" font-family="Helvetica, Arial, sans-serif">',
            f"<title>{title}</title>",
            f'<rect x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="8" fill="#fff" stroke="#d1d9e0"/>',
            *shapes,
            "</svg>\n",
        ]
    )
