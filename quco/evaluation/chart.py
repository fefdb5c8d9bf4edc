"""A plot as SVG that reads on a light or a dark page, and as a file of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from quco.evaluation.markup import Markup, tag

_WIDTH, _HEIGHT, _MARGIN = 640, 340, 46
_INK = "#7b8494"
_COLOURS = "#3f6fe8", "#d9822b", "#2a9d6b", "#b45bd0", "#d6454d", _INK


@dataclass
class Chart:
    across: str
    up: str
    right: float = 1
    top: float = 1
    _marks: list[Markup] = field(default_factory=list)
    _lines: int = 0

    def line(self, name: str, points: Sequence[tuple[float, float]], dashed: bool = False) -> None:
        colour, row = _COLOURS[self._lines % len(_COLOURS)], _MARGIN / 2 + 17 * self._lines
        style = {"stroke": colour, "stroke_width": 2, "stroke_dasharray": "5 4" * dashed or "none"}
        places = [(self._x(x), self._y(y)) for x, y in points]
        path, left = " ".join(f"{x},{y}" for x, y in places), _WIDTH - _MARGIN + 12
        dots = places if len(places) < 15 and not dashed else ()
        self._lines += 1
        self._marks += [
            tag("polyline", points=path, fill="none", **style),
            *(tag("circle", cx=x, cy=y, r=3, fill=colour) for x, y in dots),
            tag("line", x1=left, x2=left + 18, y1=row, y2=row, **style),
            tag("text", name, x=left + 24, y=row + 4),
        ]

    def estimate(self, name: str, x: float, y: float, low: float, high: float) -> None:
        across, colour = self._x(x), _COLOURS[0]
        self._marks += [
            tag("line", x1=across, x2=across, y1=self._y(low), y2=self._y(high), stroke=colour),
            tag("circle", cx=across, cy=self._y(y), r=4, fill=colour),
            tag("text", name, x=across + 7, y=self._y(y) + 4),
        ]

    def svg(self) -> Markup:
        x, y, frame = self._x, self._y, []
        for step in range(5):
            up, across = self.top * step / 4, self.right * step / 4
            frame += [
                tag("line", x1=x(0), x2=x(self.right), y1=y(up), y2=y(up), stroke=f"{_INK}40"),
                tag("text", f"{up:g}", x=x(0) - 8, y=y(up) + 4, text_anchor="end"),
                tag("text", f"{across:.3g}", x=x(across), y=y(0) + 18, text_anchor="middle"),
            ]
        return tag(
            "svg",
            *frame,
            tag("text", self.up, x=4, y=y(self.top) - 11),
            tag("text", self.across, x=x(self.right / 2), y=_HEIGHT - 6, text_anchor="middle"),
            *self._marks,
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {_WIDTH + 170 * bool(self._lines)} {_HEIGHT}",
            role="img",
            fill=_INK,
            font_family="system-ui, sans-serif",
            font_size=12,
        )

    def _x(self, value: float) -> float:
        return round(_MARGIN + (_WIDTH - 2 * _MARGIN) * value / self.right, 1)

    def _y(self, value: float) -> float:
        return round(_HEIGHT - _MARGIN - (_HEIGHT - 1.5 * _MARGIN) * value / self.top, 1)
