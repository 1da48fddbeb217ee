"""A benchmark's results, each as a ratio beside its target, as a table and as a chart."""

import os
import platform
from dataclasses import dataclass
from html import escape
from pathlib import Path

import psutil

ROW_HEIGHT = 26
LABEL_WIDTH = 370
BAR_WIDTH = 300


@dataclass
class Result:
    name: str
    ours: float
    other: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def ratio(self) -> float:
        return self.ours / self.other

    @property
    def is_met(self) -> bool:
        if self.at_most and self.ratio > self.at_most:
            return False
        return self.ratio >= (self.at_least or 0)

    @property
    def target(self) -> str:
        if not (self.at_most or self.at_least):
            return "none"
        return f"≤ {self.at_most:g}" if self.at_most else f"≥ {self.at_least:g}"


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def print_results(results: list[Result], ours: str, other: str) -> None:
    memory = psutil.virtual_memory().total / 2**30
    print(f"\n{os.cpu_count()} {platform.machine()} cores, {memory:.0f} GiB\n")
    print(f"| Measure | {ours} | {other} | Ratio | Target |\n|---|---|---|---|---|")
    for each in results:
        figures = " | ".join(f"{_figure(n)} {each.unit}" for n in (each.ours, each.other))
        missed = "" if each.is_met else ": **missed**"
        print(f"| {each.name} | {figures} | {each.ratio:.2f} | {each.target}{missed} |")


def draw_results(results: list[Result], path: Path) -> None:
    """Each bar is scaled so that its target falls on one line, and longer is better."""
    results = [each for each in results if each.at_most or each.at_least]
    height = ROW_HEIGHT * (len(results) + 2)
    line = LABEL_WIDTH + BAR_WIDTH / 2
    shapes = [f'<text x="{line}" y="18" text-anchor="middle">target (longer is better)</text>']
    for row, each in enumerate(results, start=1):
        margin = each.at_most / each.ratio if each.at_most else each.ratio / (each.at_least or 1)
        y = ROW_HEIGHT * row + 8
        width = min(margin, 2) * BAR_WIDTH / 2
        colour = "#4f52d9" if each.is_met else "#c62b3b"
        baseline = y + 13
        label_x = LABEL_WIDTH - 10
        figure_x = LABEL_WIDTH + BAR_WIDTH + 10
        shapes += [
            f'<text x="{label_x}" y="{baseline}" text-anchor="end">{escape(each.name)}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{y}" width="{width:.0f}" height="17" '
            f'rx="3" fill="{colour}"/>',
            f'<text x="{figure_x}" y="{baseline}">{each.ratio:.2f} ({each.target})</text>',
        ]
    shapes.append(f'<path d="M{line} 26V{height - 14}" stroke="#1a1b23" stroke-dasharray="3"/>')
    chart_width = LABEL_WIDTH + BAR_WIDTH + 120
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{chart_width}" height="{height}" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#1a1b23">\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )
