"""Image files, recognised by content, as upright 8-bit pictures."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError

register_heif_opener()

FORMATS = ("JPEG", "PNG", "PPM", "GIF", "BMP", "TIFF", "WEBP", "HEIF")
MAX_PIXELS = 150 * 10**6
GREY_SIDE = 112


class UnreadableImage(FaceveilError):
    """The file is damaged, or is no image."""

    @property
    def recognised(self) -> bool:
        return not isinstance(self.__cause__, UnidentifiedImageError)


def decode(name: str, content: bytes) -> Image.Image:
    """The picture in RGB, the right way up."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        raise FaceveilError(f"{name} is past the limit of 150 megapixels: scale it down") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise UnreadableImage(f"{name} is damaged or is no image: use another photo") from error
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    return image.convert("RGBA").convert("RGB") if image.mode == "P" else image.convert("RGB")


def is_named_as_image(name: str) -> bool:
    return Image.registered_extensions().get("." + name.rpartition(".")[2].lower()) in FORMATS


def small_grey(image: Image.Image) -> Image.Image:
    grey = image.convert("L")
    grey.thumbnail((GREY_SIDE, GREY_SIDE), Image.Resampling.LANCZOS)
    return grey


def fitted(grey: Image.Image, size: tuple[int, int]) -> Array:
    """The centre of the picture at this width and height."""
    return np.asarray(grey if grey.size == size else ImageOps.fit(grey, size, Image.Resampling.LANCZOS))
