"""The README's chart, as SVG: each runtime's time on each model, as a multiple of Taper's."""

from collections.abc import Iterator, Sequence
from html import escape

COLOURS = ("#d9480f", "#4c6ef5", "#868e96", "#12b886")
LEFT, BARS_WIDTH, RIGHT, TOP, BAR, GAP = 160, 520, 130, 64, 12, 12


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR - 2}" fill="{colour}"/>'


def shapes(title: str, runtimes: Sequence[str], times: dict[str, list[float]]) -> Iterator[str]:
    yield text(LEFT, 22, title, 'font-size="14" font-weight="bold"')
    for index, (runtime, colour) in enumerate(zip(runtimes, COLOURS, strict=False)):
        yield bar(LEFT + 160 * index, 35, BAR - 2, colour) + text(LEFT + 160 * index + 15, 44, runtime)
    unit = BARS_WIDTH / max(max(row) / row[0] for row in times.values())
    for number, (model, row) in enumerate(times.items()):
        top = TOP + number * (len(row) * BAR + GAP)
        yield text(LEFT - 8, top + len(row) * BAR / 2 + 3, model, 'text-anchor="end" font-size="12"')
        for index, (time, colour) in enumerate(zip(row, COLOURS, strict=False)):
            width, y = unit * time / row[0], top + index * BAR
            label = f"{time:.{2 if time < 10 else 1 if time < 100 else 0}f} ms" + (
                f", {time / row[0]:.2f}\N{MULTIPLICATION SIGN}" if index else ""
            )
            yield bar(LEFT, y, width, colour) + text(LEFT + width + 5, y + BAR - 3, label)


def draw(title: str, runtimes: Sequence[str], times: dict[str, list[float]]) -> str:
    """`times` has each model's milliseconds in the order of `runtimes`, of which Taper is the first."""
    size = f'width="{LEFT + BARS_WIDTH + RIGHT}" height="{TOP + len(times) * (len(runtimes) * BAR + GAP)}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11" fill="#212529">'
    return "\n".join([start, f'<rect {size} fill="#fff"/>', *shapes(title, runtimes, times), "</svg>\n"])
