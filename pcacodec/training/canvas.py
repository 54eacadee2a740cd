"""Draws as a user interface toolkit does: anti-aliased text and shapes, in a light or a dark theme."""

import colorsys
import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from random import Random

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Colour = tuple[int, int, int]
Box = tuple[float, float, float, float]  # left, top, right, bottom
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Regular and bold; "" is Pillow's own face. Sans faces are the most common, as on real screens.
_SANS = [("", "DejaVuSans-Bold"), ("DejaVuSans", "DejaVuSans-Bold"), ("cmss10", "DejaVuSans-Bold")]
_SERIF = [("DejaVuSerif", "DejaVuSerif-Bold"), ("STIXGeneral", "STIXGeneralBol"), ("cmr10", "cmb10")]
_ITALIC = [("DejaVuSans-Oblique", "DejaVuSans-BoldOblique"), ("STIXGeneralItalic", "STIXGeneralBolIta")]
_FAMILIES = _SANS * 2 + _SANS[:2] * 2 + _SERIF + _ITALIC
_MONO = ["DejaVuSansMono", "DejaVuSansMono", "DejaVuSansMono-Bold", "cmtt10"]
_OVERSAMPLING = 4


@cache
def _font(name: str, size: int) -> Font:
    if not name:
        return ImageFont.load_default(size)
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def _hls(hue: float, lightness: float, saturation: float) -> Colour:
    red, green, blue = (round(255 * value) for value in colorsys.hls_to_rgb(hue, lightness, saturation))
    return red, green, blue


class Canvas:
    """A square screen with a random theme. `em` is the size of its body text, in pixels."""

    def __init__(self, side: int, random: Random) -> None:
        self.random = random
        self.dark = random.random() < 0.4
        self.em = random.choice([9, 10, 11, 12, 13, 13, 14, 14, 15, 16, 18, 20, 22, 24, 26, 28, 30, 32, 36, 40])
        self.hairline = 1 if self.em < 24 else random.choice([1, 2, 2])
        self.hue, self.tint = random.random(), random.choice([0, 0, 0.05, 0.15, 0.3])
        self.regular, self.bold = random.choice(_FAMILIES)
        self.mono = random.choice(_MONO)
        self.smoothing = random.choices(["hinted", "unhinted", "subpixel", "none"], [8, 8, 3, 1])[0]
        self.ink = self.shade(random.uniform(0.75, 1))
        self.accents = [self.accent() for _ in range(5)]
        self.image = Image.new("RGB", (side, side), self.surface())

    def shade(self, contrast: float) -> Colour:
        """From the theme's background at 0 to its text at 1."""
        return _hls(self.hue, 0.07 + 0.93 * contrast if self.dark else 1 - contrast, self.tint)

    def surface(self) -> Colour:
        return self.shade(self.random.choice([0, 0, 0, 0.02, 0.04, 0.07, 0.12]))

    def accent(self) -> Colour:
        lightness = self.random.uniform(0.35, 0.55) + 0.2 * self.dark
        return _hls(self.random.random(), lightness, self.random.uniform(0.45, 1))

    def font(self, scale: float = 1, face: str | None = None) -> tuple[str, int]:
        return self.regular if face is None else face, min(max(round(self.em * scale), 9), 56)

    def text(self, x: float, y: float, words: str, colour: Colour, font: tuple[str, int]) -> float:
        """Writes from the left top corner, and returns where the text ends."""
        face, size = font
        # Thrice the size, reduced, places glyphs at fractions of a pixel, and gives each subpixel its own coverage.
        zoom = 3 if self.smoothing in ("unhinted", "subpixel") else 1
        typeface = _font(face, size * zoom)
        length = typeface.getlength(words) / zoom
        left, top, width, height = math.floor(x) - 1, round(y), math.ceil(length) + size // 3 + 3, size * 3 // 2
        if top >= self.image.height or left >= self.image.width:
            return x + length
        mask = Image.new("L", (width * zoom, height * zoom))
        draw = ImageDraw.Draw(mask)
        draw.fontmode = "1" if self.smoothing == "none" else "L"
        draw.text((round((x - left) * zoom), size * zoom), words, 255, typeface, anchor="ls")
        if self.smoothing == "subpixel":
            stripes = np.asarray(mask.reduce((1, zoom)).filter(ImageFilter.BoxBlur((1, 0))))
            cover = stripes.reshape(height, width, 3) / 255
            under = np.asarray(self.image.crop((left, top, left + width, top + height)))
            blend = np.rint(under + cover * (np.array(colour) - under)).astype(np.uint8)
            self.image.paste(Image.fromarray(blend), (left, top))
        else:
            self.image.paste(colour, (left, top), mask.reduce(zoom))
        return x + length

    def fill(self, box: Box, colour: Colour) -> None:
        left, top, right, bottom = map(round, box)
        self.image.paste(colour, (left, top, max(right, left), max(bottom, top)))

    def gradient(self, box: Box, start: Colour, end: Colour) -> None:
        left, top, right, bottom = map(round, box)
        ramp = Image.linear_gradient("L").rotate(self.random.choice([0, 0, 90]))
        self.fill(box, start)
        self.image.paste(end, (left, top), ramp.resize((max(right - left, 1), max(bottom - top, 1))))

    def _stamp(
        self, box: Box, colour: Colour, paint: Callable[[ImageDraw.ImageDraw, Box], object], blur: float = 0
    ) -> None:
        """Paints through a mask that `paint` draws oversampled, given the box in the mask's own pixels."""
        left, top, right, bottom = map(round, box)
        margin, zoom = 4 + math.ceil(3 * blur), _OVERSAMPLING
        width, height = max(right - left, 1), max(bottom - top, 1)
        mask = Image.new("L", ((width + 2 * margin) * zoom, (height + 2 * margin) * zoom))
        inner = (margin * zoom, margin * zoom, (margin + width) * zoom - 1, (margin + height) * zoom - 1)
        paint(ImageDraw.Draw(mask), inner)
        mask = mask.reduce(zoom)
        if blur:
            mask = mask.filter(ImageFilter.GaussianBlur(blur))
        self.image.paste(colour, (left - margin, top - margin), mask)

    def rounded(self, box: Box, radius: float, colour: Colour, *, outline: float = 0) -> None:
        style: dict = {"outline": 255, "width": round(outline * _OVERSAMPLING)} if outline else {"fill": 255}
        self._stamp(box, colour, lambda draw, inner: draw.rounded_rectangle(inner, radius * _OVERSAMPLING, **style))

    def shadow(self, box: Box) -> None:
        strength, blur = self.random.randint(30, 130), self.random.uniform(0.1, 0.7) * self.em
        lowered = (box[0], box[1] + blur / 2, box[2], box[3] + blur / 2)
        self._stamp(lowered, (0, 0, 0), lambda draw, inner: draw.rectangle(inner, strength), blur)

    def sector(self, box: Box, start: float, end: float, colour: Colour) -> None:
        self._stamp(box, colour, lambda draw, inner: draw.pieslice(inner, start, end, 255))

    def path(self, points: Sequence[tuple[float, float]], colour: Colour, width: float = 0) -> None:
        """A line through the points or, without a width, the polygon that they enclose."""
        xs, ys = zip(*points, strict=True)
        left, top, zoom = math.floor(min(xs)), math.floor(min(ys)), _OVERSAMPLING

        def paint(draw: ImageDraw.ImageDraw, inner: Box) -> None:
            moved = [(inner[0] + (x - left) * zoom, inner[1] + (y - top) * zoom) for x, y in points]
            if width:
                draw.line(moved, 255, round(width * zoom), joint="curve")
            else:
                draw.polygon(moved, 255)

        self._stamp((left, top, max(xs), max(ys)), colour, paint)
