"""Decode image files, which are recognised by their content, as upright 8-bit pictures."""

import io
import struct
import warnings
from pathlib import PurePosixPath

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError

register_heif_opener()
# Both warnings are about files that are read all the same. MAX_PIXELS is the limit of size that counts.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")

FORMATS = ("JPEG", "PNG", "PPM", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "HEIF")
# Photos in these formats are not read, and so count as failures to acquire.
OTHER_PHOTOS = (".jp2", ".jxl", ".psd", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2")
MAX_PIXELS = 150 * 10**6
GREY_SIDE = 112
WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
DECODER_FAULTS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error)
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class UnreadableImage(FaceveilError):
    """The file is damaged, or is no image."""

    @property
    def recognised(self) -> bool:
        """Whether the file starts like an image, so that it is a damaged one."""
        return not isinstance(self.__cause__, UnidentifiedImageError)


def decode(name: str, content: bytes, longest_side: int | None = None) -> Image.Image:
    """Return the picture in an image file, in RGB and the right way up.

    Args:
        name: what a message calls the file.
        content: the file's bytes.
        longest_side: if this is given, a larger JPEG is decoded reduced, which is quicker, but never to less than it.
    """
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if longest_side:
            width, height = (max(1, side * longest_side // max(image.size)) for side in image.size)
            image.draft(None, (width, height))
        return upright_rgb(image)
    except Image.DecompressionBombError:
        raise FaceveilError(f"{name} is past the limit of 150 megapixels: scale it down") from None
    except DECODER_FAULTS as error:
        raise UnreadableImage(f"{name} is damaged or is no image: use another photo") from error


def upright_rgb(image: Image.Image) -> Image.Image:
    """Return an opened picture of any mode, in RGB and turned as its EXIF tag asks."""
    image.load()
    # ImageOps.exif_transpose also rewrites the tags, and raises on odd ones that real cameras write.
    turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    if image.mode.startswith(("I", "F")):  # convert() would clip grey of more than 8 bits.
        image = Image.fromarray(eight_bit(np.asarray(image)))
    if image.mode != "RGB":
        image = (image.convert("RGBA") if image.mode == "P" else image).convert("RGB")
    return image if turn is None else image.transpose(turn)


def eight_bit(pixels: Array) -> Array:
    """Return the pixels as levels from 0 to 255.

    No file says how many of its bits are used, so white is taken to be the first of the usual whites that fits.
    """
    if pixels.dtype == np.uint8:
        return pixels
    levels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    lowest = float(levels.min())
    highest = float(levels.max())
    # Resampling leaves floats a little outside their range.
    overshoot = 1.1 if pixels.dtype.kind == "f" else 1
    black = 0.0
    white = next((white for white in WHITES if highest <= white * overshoot), highest)
    if lowest < -0.1 * abs(highest):  # The levels are centred on zero, as for a network.
        black = lowest
        white = max(highest, lowest + 1e-6)
    return ((levels - black) * (255 / (white - black))).round().clip(0, 255).astype(np.uint8)


def is_named_as_image(name: str) -> bool:
    suffix = PurePosixPath(name).suffix.lower()
    return suffix in OTHER_PHOTOS or Image.registered_extensions().get(suffix) in FORMATS


def small_grey(image: Image.Image) -> Image.Image:
    """Return the picture in grey, reduced to at most GREY_SIDE pixels a side."""
    grey = image.convert("L")
    grey.thumbnail((GREY_SIDE, GREY_SIDE), Image.Resampling.LANCZOS)
    return grey


def fitted(grey: Image.Image, size: tuple[int, int]) -> Array:
    """Return the centre of a grey picture at this width and height, as an array of height x width."""
    return np.asarray(grey if grey.size == size else ImageOps.fit(grey, size, Image.Resampling.LANCZOS))
