"""One HTML file that holds its own pictures and charts, and loads nothing."""

import base64
import html
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import cv2
import jinja2
import numpy as np

from overflight.evaluation.overlay import Picture

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
_COLOURS = ("#000000", "#E69F00", "#009E73", "#0072B2", "#CC79A7", "#D55E00", "#56B4E9", "#999999")
_MANY = 30  # a line with this many points has no markers, and its intervals are a band


class Line(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    margin: Sequence[float] | None = None  # half of each point's interval
    is_dashed: bool = False


class Node(NamedTuple):
    lines: Sequence[str]
    parent: int | None
    column: int
    row: int
    is_marked: bool


class Page:
    """All that it is given is text, and is shown as text."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[tuple[str, object]] = []

    def heading(self, text: str) -> None:
        self._parts.append(("heading", text))

    def text(self, text: str) -> None:
        self._parts.append(("text", text))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self._parts.append(("table", [header, *([_cell(value) for value in row] for row in rows)]))

    def strip(self, pictures: Iterable[tuple[Picture, str]]) -> None:
        self._parts.append(("strip", [(_png(picture), caption) for picture, caption in pictures]))

    def tree(self, nodes: Sequence[Node]) -> None:
        self._parts.append(("tree", nodes))

    def chart(
        self, x_title: str, y_title: str, lines: Mapping[str, Line], as_bars: bool = False, is_log_x: bool = False
    ) -> None:
        import plotly.graph_objects as plot  # only pages with charts wait for it

        figure = plot.Figure(layout={"template": "simple_white", "colorway": _COLOURS, "height": 400})
        for (name, (x, y, margin, is_dashed)), colour in zip(lines.items(), cycle(_COLOURS)):
            # Plotly reads tags in names, and turns these entities back into characters.
            common = {"name": html.escape(name, quote=False), "x": list(x), "y": list(y)}
            if margin is not None and len(x) >= _MANY:
                rim = [*np.add(y, margin).tolist(), *np.subtract(y, margin).tolist()[::-1]]
                band = {"fill": "toself", "fillcolor": colour, "opacity": 0.15, "mode": "none", "hoverinfo": "skip"}
                figure.add_scatter(x=[*x, *x[::-1]], y=rim, showlegend=False, **band)
            elif margin is not None:
                common |= {"error_y": {"array": list(margin), "thickness": 1, "width": 2}}  # type: ignore[dict-item]
            if as_bars:
                figure.add_bar(**common)
            else:
                mode = "lines+markers" if len(x) < _MANY else "lines"
                figure.add_scatter(
                    **common, mode=mode, line={"dash": "dash" if is_dashed else "solid", "color": colour}
                )
        figure.update_layout(xaxis_title=x_title, yaxis_title=y_title, margin={"t": 20}, showlegend=True)
        if is_log_x:
            figure.update_xaxes(type="log", dtick=1)
        is_first = all(kind != "chart" for kind, _ in self._parts)
        options = {"displayModeBar": False, "responsive": True}
        drawn = figure.to_html(options, include_plotlyjs=is_first, full_html=False, div_id=f"chart-{len(self._parts)}")
        self._parts.append(("chart", drawn))

    def save(self, path: Path) -> None:
        source = files(__package__).joinpath("page.html").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
        path.write_text(template.render(title=self._title, parts=self._parts), "utf-8", "replace")


def _cell(value: object) -> str:
    return "n/a" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _png(picture: Picture) -> str:
    return base64.b64encode(cv2.imencode(".png", picture[..., ::-1])[1].tobytes()).decode()
