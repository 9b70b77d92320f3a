"""Ways to spoil a photo of a face. Each takes an RGB picture, a strength between 0 and 1, and a random generator.

The gates are fitted on the kinds in `FITTED`. Those in `HELD_OUT` only ever judge them.
"""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from scipy import ndimage

FACE_WIDTH = 110  # The photos to be spoilt have a face of this many pixels across, in the middle.


def picture(levels):
    return Image.fromarray(np.clip(levels, 0, 255).astype(np.uint8))


def levels(photo):
    return np.asarray(photo, float)


def offsets(photo):
    """Return the offset of each pixel from the middle, to the right and downwards, in widths of the face."""
    rows, columns = np.indices((photo.height, photo.width))
    return (columns - photo.width / 2) / FACE_WIDTH, (rows - photo.height / 2) / FACE_WIDTH


def warped(photo, right, down):
    """Return the photo with each pixel taken from these offsets."""
    places = [down * FACE_WIDTH + photo.height / 2, right * FACE_WIDTH + photo.width / 2]
    colours = [ndimage.map_coordinates(levels(band), places, order=1, mode="nearest") for band in photo.split()]
    return picture(np.dstack(colours))


def painted(photo, where, level):
    return picture(np.where(where[..., None], level, levels(photo)))


def upside_down(photo, strength, rng):
    return photo.rotate(180)


def on_its_side(photo, strength, rng):
    return photo.rotate(rng.choice([-1, 1]) * (50 + 80 * strength))


def negative(photo, strength, rng):
    return ImageOps.invert(photo)


def out_of_focus(photo, strength, rng):
    return photo.filter(ImageFilter.GaussianBlur(2 + 8 * strength))


def shaken(photo, strength, rng):
    reach = 4 + 16 * strength
    angle = rng.uniform(0, np.pi)
    steps = np.linspace(-reach, reach, 21)[:, None] * [np.sin(angle), np.cos(angle)]
    return picture(np.mean([np.roll(levels(photo), step, (0, 1)) for step in np.rint(steps).astype(int)], 0))


def compressed(photo, strength, rng):
    photo.save(file := io.BytesIO(), "JPEG", quality=round(6 - 5 * strength))
    return Image.open(file).convert("RGB")


def overexposed(photo, strength, rng):
    return picture(levels(photo) * (1.5 + 4 * strength))


def dark(photo, strength, rng):
    return picture(levels(photo) * 0.2 * 0.2**strength + rng.normal(0, 4, (photo.height, photo.width, 1)))


def noisy(photo, strength, rng):
    colours = rng.choice([1, 3])
    return picture(levels(photo) + rng.normal(0, 20 + 60 * strength, (photo.height, photo.width, colours)))


def speckled(photo, strength, rng):
    shape = photo.height, photo.width
    return painted(photo, rng.random(shape) < 0.03 + 0.25 * strength, 255 * rng.integers(2, size=(*shape, 1)))


def pixelated(photo, strength, rng):
    return photo.reduce(round(4 + 8 * strength)).resize(photo.size, Image.Resampling.NEAREST)


def few_pixels(photo, strength, rng):
    return photo.reduce(round(6 + 10 * strength)).resize(photo.size, Image.Resampling.BICUBIC)


def few_levels(photo, strength, rng):
    return ImageOps.posterize(photo, 1 if strength > 0.4 else 2)


def solarised(photo, strength, rng):
    return ImageOps.solarize(photo, 190 - 120 * strength)


def foggy(photo, strength, rng):
    return ImageEnhance.Contrast(photo).enhance(0.15 * 0.15**strength)


def outlined(photo, strength, rng):
    filters = [ImageFilter.FIND_EDGES, ImageFilter.CONTOUR, ImageFilter.EMBOSS]
    return ImageOps.autocontrast(photo.filter(ImageFilter.GaussianBlur(1)).filter(filters[int(strength * 2.99)]), 1)


def squeezed(photo, strength, rng):
    right, down = offsets(photo)
    ratio = (1.5 + strength) ** rng.choice([-0.5, 0.5])
    return warped(photo, right * ratio, down / ratio)


def rippled(photo, strength, rng):
    right, down = offsets(photo)
    height = 0.02 + 0.06 * strength
    waves = rng.uniform(10, 30)
    return warped(photo, right + height * np.sin(waves * down), down + height * np.sin(waves * right))


def striped(photo, strength, rng):
    along = offsets(photo)[rng.integers(2)]
    stripes = np.sin(along * rng.uniform(30, 170)) > 0
    return picture(levels(photo) * (1 - (0.4 + 0.6 * strength) * stripes[..., None]))


def doubled(photo, strength, rng):
    angle = rng.uniform(0, np.pi)
    step = np.rint((8 + 22 * strength) * np.array([np.sin(angle), np.cos(angle)])).astype(int)
    return picture((levels(photo) + np.roll(levels(photo), step, (0, 1))) / 2)


def eyes_covered(photo, strength, rng):
    right, down = offsets(photo)
    return painted(photo, (abs(down + 0.1) < 0.08 + 0.15 * strength) & (abs(right) < 0.45), rng.choice([0, 128, 255]))


def masked(photo, strength, rng):
    right, down = offsets(photo)
    return painted(photo, (down > 0.15 - 0.2 * strength) & (abs(right) < 0.45), rng.choice([0, 128, 255]))


def half_hidden(photo, strength, rng):
    right, _ = offsets(photo)
    return painted(photo, rng.choice([-1, 1]) * right > 0.15 - 0.25 * strength, rng.choice([0, 128, 255]))


def smeared(photo, strength, rng):
    """Smooth the photo, as too much noise reduction does."""
    return photo.filter(ImageFilter.MedianFilter(7 + 2 * round(7 * strength)))


def swirled(photo, strength, rng):
    right, down = offsets(photo)
    turned = (right + 1j * down) * np.exp(1j * (0.5 + 2 * strength) * np.exp(-4 * np.hypot(right, down)))
    return warped(photo, turned.real, turned.imag)


def dithered(photo, strength, rng):
    dots = photo.reduce(1 + round(2 * strength)).convert("1")
    return dots.resize(photo.size, Image.Resampling.NEAREST).convert("RGB")


def torn(photo, strength, rng):
    """Shift bands of rows sideways, as a loose video cable does."""
    right, down = offsets(photo)
    shifts = rng.normal(0, 0.02 + 0.08 * strength, photo.height).repeat(4)[: photo.height]
    return warped(photo, right + shifts[:, None], down)


def zoomed(photo, strength, rng):
    """Blur the photo as if the lens had moved during the exposure."""
    right, down = offsets(photo)
    factors = np.linspace(1, 0.75 - 0.4 * strength, 8)
    return picture(np.mean([levels(warped(photo, right * factor, down * factor)) for factor in factors], 0))


def dazzled(photo, strength, rng):
    right, down = offsets(photo)
    return picture(levels(photo) + (150 + 400 * strength) * np.exp(-(right**2 + down**2) / 0.06)[..., None])


def unevenly_lit(photo, strength, rng):
    """Put a patch of light or of shadow, anywhere on the face."""
    right, down = offsets(photo)
    patch = np.exp(-((right - rng.normal(0, 0.2)) ** 2 + (down - rng.normal(0, 0.2)) ** 2) / rng.uniform(0.03, 0.2))
    return picture(levels(photo) + rng.choice([-1, 1]) * (150 + 250 * strength) * patch[..., None])


def partly_covered(photo, strength, rng):
    right, down = offsets(photo)
    is_covered = np.hypot(right - rng.normal(0, 0.12), down - rng.normal(0, 0.12)) < 0.15 + 0.15 * strength
    return painted(photo, is_covered, rng.choice([0, 128, 255]))


def bulging(photo, strength, rng):
    right, down = offsets(photo)
    factor = 1 + rng.choice([-1, 1.5]) * (0.3 + 0.5 * strength) * np.exp(-(right**2 + down**2) / 0.1)
    return warped(photo, right * factor, down * factor)


def sheared(photo, strength, rng):
    right, down = offsets(photo)
    return warped(photo, right + rng.choice([-1, 1]) * (0.3 + 0.6 * strength) * down, down)


def oversharpened(photo, strength, rng):
    return photo.filter(ImageFilter.UnsharpMask(float(rng.uniform(2, 8)), round(400 + 1600 * strength), 0))


def bleeding(photo, strength, rng):
    """Let light or dark areas spread into their surroundings."""
    spread = rng.choice([ImageFilter.MinFilter, ImageFilter.MaxFilter])
    return photo.filter(spread(5 + 2 * round(3 * strength)))


def behind_frosted_glass(photo, strength, rng):
    right, down = offsets(photo)
    jitter = rng.normal(0, 0.01 + 0.03 * strength, (2, *right.shape))
    return warped(photo, right + jitter[0], down + jitter[1])


def behind_a_fence(photo, strength, rng):
    right, down = offsets(photo)
    wire = 0.02 + 0.04 * strength
    return painted(photo, ((right + down) % 0.25 < wire) | ((right - down) % 0.25 < wire), 60)


def reflected(photo, strength, rng):
    """Show the photo as if through a window that mirrors another scene."""
    return Image.blend(photo, photo.rotate(90), 0.3 + 0.4 * strength)


def scratched(photo, strength, rng):
    copy = photo.copy()
    for _ in range(round(5 + 20 * strength)):
        ends = rng.normal(np.array(photo.size) / 2, FACE_WIDTH / 2, (2, 2))
        ImageDraw.Draw(copy).line(ends.ravel().tolist(), "white", 2)
    return copy


def blocks_lost(photo, strength, rng):
    """Lose blocks of the photo, as a video stream does when it drops packets."""
    is_lost = rng.random((photo.height // 16 + 1, photo.width // 16 + 1)) < 0.1 + 0.4 * strength
    return painted(photo, is_lost.repeat(16, 0).repeat(16, 1)[: photo.height, : photo.width], 128)


def overflowing(photo, strength, rng):
    """Multiply the levels as bytes, so that they wrap around."""
    return picture(levels(photo) * (1.3 + 1.4 * strength) % 256)


FITTED = [
    *(upside_down, on_its_side, negative, out_of_focus, shaken, compressed, overexposed, dark, noisy, speckled),
    *(pixelated, few_pixels, few_levels, solarised, foggy, outlined, squeezed, rippled, striped, doubled),
    *(eyes_covered, masked, half_hidden, smeared, swirled, dithered, torn, zoomed, dazzled, unevenly_lit),
    *(partly_covered, bulging, sheared, oversharpened, bleeding),
]
HELD_OUT = [behind_frosted_glass, behind_a_fence, reflected, scratched, blocks_lost, overflowing]
