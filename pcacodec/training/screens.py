"""Made-up screenshots and diagrams, so that the built-in codebook has classes for text and sharp edges."""

import math
import string
from collections.abc import Iterator
from itertools import pairwise
from random import Random

import numpy as np

from pcacodec.training.canvas import Box, Canvas, Colour

SIDE = 512

_PROSE = """the of and to in is that for it with as was on be by at this have from or had not are but they which you
were all their can has more will would about when there also into time only new some could these two first then other
people year between world through during because system number government history example however different following
file edit view window help settings search account share download update message project image video library recent
open close cancel save privacy network display general keyboard quick jump size value public group major family"""
_CODE = "def return if else for while import class const let void int static struct self true null try break"
_WORDS, _KEYWORDS = _PROSE.split(), _CODE.split()
_SYMBOLS = "★☆✓✕☰⚙✉☎♥⚑▶◀▲▼●○■□↑↓←→↻⌘⌂✎✂☀☁♪⚠⊕"


def _label(random: Random) -> str:
    return " ".join(random.choices(_WORDS, k=random.choice([1, 1, 2, 3]))).capitalize()


def _number(random: Random) -> str:
    value = 10 ** random.uniform(0, 5)
    return random.choice(
        [f"{value:,.0f}", f"{value:.2f}", f"{value % 100:.1f}%", f"{value % 24:02.0f}:{value % 59:02.0f}"]
    )


def _steps(start: float, end: float, pitch: float) -> Iterator[float]:
    return (start + index * pitch for index in range(math.ceil((end - start) / pitch)))


def _icon(canvas: Canvas, x: float, y: float, size: float) -> None:
    random = canvas.random
    colour = random.choice([canvas.ink, canvas.shade(0.55), canvas.accent()])
    if random.random() < 0.45:
        canvas.rounded((x, y, x + size, y + size), size * random.choice([0.2, 0.25, 0.5]), canvas.accent())
        x, y, size, colour = x + size * 0.15, y + size * 0.1, size * 0.7, (255, 255, 255)
    if random.random() < 0.7:
        canvas.text(x, y - size * 0.1, random.choice(_SYMBOLS), colour, canvas.font(size / canvas.em, "DejaVuSans"))
    else:
        corners = [(x + size * random.randint(0, 4) / 4, y + size * random.randint(0, 4) / 4) for _ in range(5)]
        canvas.path([*corners, corners[0]], colour, random.choice([0, size / 10]))


def _article(canvas: Canvas, box: Box) -> None:
    random, (left, y, right, bottom) = canvas.random, box
    leading = random.uniform(1.2, 1.7)
    while y < bottom:
        heading = random.random() < 0.25
        font = canvas.font(random.uniform(1.1, 1.9), random.choice([None, canvas.bold])) if heading else canvas.font()
        for _ in range(1 if heading else random.randint(2, 9)):
            x = left
            while x < right - 3 * font[1] and y < bottom:
                run = " ".join(random.choices(_WORDS, k=random.randint(1, 3))) + random.choice(["", "", "", ",", "."])
                run = random.choices([run, run.title(), f"({_number(random)})"], [12, 3, 1])[0]
                link = random.random() < 0.12
                end = canvas.text(x, y, run + " ", canvas.accents[0] if link else canvas.ink, font)
                if link and canvas.em % 2:
                    canvas.fill((x, y + font[1] + 1, end - 3, y + font[1] + 1 + canvas.hairline), canvas.accents[0])
                x = end
            y += round(font[1] * leading)
        y += canvas.em * 0.7


def _code(canvas: Canvas, box: Box) -> None:
    random, (left, top, right, bottom) = canvas.random, box
    font, indent, numbered = canvas.font(1, canvas.mono), 0, random.random() < 0.5
    colours = [canvas.ink] * 5 + canvas.accents * (random.random() < 0.8)
    for line, y in enumerate(_steps(top, bottom, round(canvas.em * random.uniform(1.15, 1.5))), random.randint(1, 400)):
        x = canvas.text(left, y, f"{line:3} ", canvas.shade(0.4), font) if numbered else left
        indent = min(max(indent + random.randint(-1, 1), 0), 3)
        x = canvas.text(x, y, "  " * indent, canvas.ink, font)
        for _ in range(random.randint(0, 9)):
            name = "_".join(random.choices(_WORDS, k=random.randint(1, 2)))
            digits = "".join(random.choices(string.hexdigits, k=6))
            tokens = [random.choice(_KEYWORDS), name, f"{name}()", f'"{name}"', f"{name}[i];", "=", "{", digits]
            if x < right:
                x = canvas.text(x, y, random.choice(tokens) + random.choice("  ./"), random.choice(colours), font)


def _table(canvas: Canvas, box: Box) -> None:
    random, (left, top, right, bottom) = canvas.random, box
    pitch, width = round(canvas.em * random.uniform(1.5, 2.4)), round(canvas.em * random.uniform(6, 10))
    style, rule = random.choice(["grid", "rules", "stripes"]), canvas.shade(random.uniform(0.1, 0.35))
    for row, y in enumerate(_steps(top, bottom, pitch)):
        if style != "stripes":
            canvas.fill((left, y, right, y + canvas.hairline), rule)
        elif row % 2 == 0:
            canvas.fill((left, y, right, y + pitch), canvas.shade(0.06))
        for column, x in enumerate(_steps(left, right, width)):
            if style == "grid":
                canvas.fill((x, y, x + canvas.hairline, y + pitch), rule)
            words = _number(random) if row and column % 3 else random.choice(_WORDS).title()
            font = canvas.font(1, None if row else canvas.bold)
            canvas.text(x + canvas.em / 2, y + (pitch - canvas.em * 1.3) / 2, words, canvas.ink, font)


def _menu(canvas: Canvas, box: Box) -> None:
    random, (left, top, right, bottom), em = canvas.random, box, canvas.em
    detailed, ruled = random.random() < 0.4, random.random() < 0.5
    pitch = round(em * (random.uniform(1.6, 2.4) + 1.2 * detailed))
    for y in _steps(top, bottom, pitch):
        if random.random() < 0.12:
            highlight = random.choice([canvas.shade(0.15), canvas.accents[0]])
            canvas.rounded((left - em / 3, y - em / 4, right, y + pitch - em / 2), em / 3, highlight)
        _icon(canvas, left, y, em * (1.2 + 0.8 * detailed))
        x = left + em * (1.9 + 0.8 * detailed)
        canvas.text(x, y, _label(random), canvas.ink, canvas.font())
        if detailed:
            canvas.text(x, y + em * 1.3, f"{_label(random)} {_number(random)}", canvas.shade(0.55), canvas.font(0.8))
        if ruled:
            canvas.fill((x, y + pitch - em // 3, right, y + pitch - em // 3 + canvas.hairline), canvas.shade(0.17))


def _controls(canvas: Canvas, box: Box) -> None:
    random, (left, top, right, bottom), em = canvas.random, box, canvas.em
    radius = em * random.choice([0, 0.2, 0.4, 1])
    for y in _steps(top, bottom, round(em * random.uniform(2.6, 3.6))):
        x = left
        while x < right:
            kind, words = random.choice(["button", "field", "switch", "icon", "label"]), random.choice(_WORDS).title()
            width = {"switch": 3 * em, "icon": 1.6 * em}.get(kind, em * (0.62 * len(words) + 2))
            frame, ink = (x, y, x + width, y + 2 * em), canvas.ink
            if kind == "button":
                canvas.rounded(frame, radius, random.choice([*canvas.accents[:2], canvas.shade(0.45)]))
                ink = (255, 255, 255)
            elif kind == "field":
                canvas.rounded(frame, radius, canvas.shade(0.3), outline=canvas.hairline)
            if kind == "switch":
                canvas.rounded((x, y, x + width, y + 1.7 * em), em, canvas.accents[0])
                canvas.rounded((x + 1.5 * em, y + 0.2 * em, x + 2.8 * em, y + 1.5 * em), em, (255, 255, 255))
            elif kind == "icon":
                _icon(canvas, x, y, width)
            else:
                canvas.text(x + em, y + 0.35 * em, words, ink, canvas.font())
            x += width + em * random.uniform(0.5, 3)


def _chart(canvas: Canvas, box: Box) -> None:
    random, (left, top, right, bottom), em = canvas.random, box, canvas.em
    kind, small = random.choice(["lines", "lines", "area", "bars", "dots", "pie"]), canvas.font(0.8)
    canvas.text(left, top, _label(random), canvas.ink, canvas.font(1.1, canvas.bold))
    top += 2 * em
    if kind == "pie":
        size = max(min(right - left, bottom - top), em)
        cuts = [0, *sorted(random.uniform(0, 360) for _ in range(4)), 360]
        for (start, end), colour in zip(pairwise(cuts), canvas.accents, strict=True):
            canvas.sector((left, top, left + size, top + size), start, end, colour)
        return
    for y in _steps(top, bottom, round(em * random.uniform(2, 4))):
        canvas.text(left, y - em / 2, str(round(bottom - y)), canvas.shade(0.7), small)
        canvas.fill((left + 2.2 * em, y, right, y + canvas.hairline), canvas.shade(0.15))
    left += 2.2 * em
    canvas.fill((left, top, left + canvas.hairline, bottom), canvas.ink)
    pitch = em * (random.uniform(1, 3) if kind == "bars" else random.uniform(0.2, 1.5))
    for colour in canvas.accents[: 1 if kind == "bars" else random.randint(1, 4)]:
        _series(canvas, kind, (left, top, max(right, left + 2 * pitch), bottom), pitch, colour)


def _series(canvas: Canvas, kind: str, box: Box, pitch: float, colour: Colour) -> None:
    random, (left, top, right, bottom) = canvas.random, box
    points, level, roughness = [], random.random(), random.uniform(0.02, 0.2)
    for x in _steps(left, right, pitch):
        level = min(max(level + random.gauss(0, roughness), 0), 1)
        points.append((x, top + level * (bottom - top)))
    if kind == "lines":
        canvas.path(points, colour, canvas.hairline * random.uniform(1, 2.5))
    elif kind == "area":
        canvas.path([(left, bottom), *points, (points[-1][0], bottom)], colour)
    for x, y in points:
        if kind == "bars":
            canvas.fill((x + 0.2 * pitch, y, x + pitch, bottom), colour)
        elif kind == "dots":
            canvas.rounded((x, y, x + canvas.em / 2, y + canvas.em / 2), canvas.em, colour)


def _diagram(canvas: Canvas, box: Box) -> None:
    random, (left, top, right, bottom), em = canvas.random, box, canvas.em
    spots = [(x, y) for y in _steps(top, bottom, 5 * em) for x in _steps(left, right, 10 * em)]
    nodes = [(x + random.uniform(0, 2 * em), y) for x, y in spots if random.random() < 0.7]
    for index, (x, y) in enumerate(nodes[1:], 1):
        other = random.choice(nodes[max(index - 4, 0) : index])
        start, end = (other[0] + 3 * em, other[1] + 2.2 * em), (x + 3 * em, y)
        corner = [(start[0], y - em), (end[0], y - em)] * (em % 2)
        canvas.path([start, *corner, end], canvas.ink, canvas.hairline * 1.25)
        canvas.path([end, (end[0] - em / 3, y - em / 2), (end[0] + em / 3, y - em / 2)], canvas.ink)
    for x, y in nodes:
        frame, radius = (x, y, x + 7 * em, y + 2.2 * em), em * random.choice([0, 0.4, 1.1])
        canvas.rounded(frame, radius, random.choice([canvas.surface(), canvas.shade(0.15), canvas.accents[1]]))
        canvas.rounded(frame, radius, canvas.ink, outline=canvas.hairline)
        canvas.text(x + em / 2, y + em / 2, random.choice(_WORDS).title(), canvas.ink, canvas.font())


_WIDGETS = {_article: 7, _code: 3, _table: 2, _menu: 4, _controls: 3, _chart: 2, _diagram: 1}


def _panel(canvas: Canvas, box: Box) -> None:
    """Splits the box or fills it with one widget. Later panels cover what earlier ones spill."""
    random, (left, top, right, bottom), em = canvas.random, box, canvas.em
    wide = right - left > bottom - top or (right - left == bottom - top and random.random() < 0.5)
    if max(right - left, bottom - top) > 14 * em and random.random() < 0.55:
        share = random.uniform(0.2, 0.7)
        x, y = round(left + share * (right - left)), round(top + share * (bottom - top))
        _panel(canvas, (left, top, x, bottom) if wide else (left, top, right, y))
        _panel(canvas, (x, top, right, bottom) if wide else (left, y, right, bottom))
        return
    if random.random() < 0.15:
        canvas.gradient(box, canvas.surface(), random.choice([canvas.shade(0.2), canvas.accent()]))
    else:
        canvas.fill(box, canvas.surface())
    if random.random() < 0.3 and min(right - left, bottom - top) > 5 * em:
        left, top, right, bottom = card = (left + em, top + em, right - em, bottom - em)
        if random.random() < 0.6:
            canvas.shadow(card)
        canvas.rounded(card, em * 0.6, canvas.surface())
        canvas.rounded(card, em * 0.6, canvas.shade(0.2), outline=canvas.hairline)
        bottom -= em
    elif random.random() < 0.6:
        canvas.fill((left, top, right, top + canvas.hairline), canvas.shade(0.25))
        canvas.fill((left, top, left + canvas.hairline, bottom), canvas.shade(0.25))
    widget = random.choices(list(_WIDGETS), list(_WIDGETS.values()))[0]
    widget(canvas, (left + 0.8 * em, top + 0.6 * em, right - 0.6 * em, bottom - 0.6 * em))


def render_screens(count: int, seed: int = 0) -> list[np.ndarray]:
    """`count` pictures of (512, 512, 3) uint8. Each depends only on the seed and its index."""
    screens = []
    for index in range(count):
        canvas = Canvas(SIDE, Random(f"{seed}/{index}"))
        _panel(canvas, (0, 0, SIDE, SIDE))
        screens.append(np.array(canvas.image))
    return screens
