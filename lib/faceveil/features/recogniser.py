"""Run a face recogniser in ONNX on an aligned crop, in the way that its graph declares."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError

USUAL_SIDE = 112
# OpenCV gives a graph's ports only in its dump, in lines such as: "data", // <Input> CV_32FC1 [1 x 3 x 112 x 112]
INPUT = re.compile(r'"(.+)",? // <Input> \w+ \[(.*)\]')
CHANNELS_LAST = re.compile(r"\S+ x (\d+) x \1 x 3")
CHANNELS_FIRST = re.compile(r"\S+ x \S+ x (\d+) x \1|\S+ x 3 x \D\S* x \D\S*")
WEIGHTS_FILE = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")  # In protobuf: this key, and its value's length.


class Recogniser:
    """A loaded network, which one thread at a time may use.

    Attributes:
        side: the width and the height of the crop that it takes.
        channels_last: whether it takes the colours as the last axis.
        scales_itself: whether it takes values from 0 to 255, and not from -1 to 1.
        feeding: a few words that say what the network is given.
    """

    def __init__(self, path: Path) -> None:
        import cv2

        content = path.read_bytes()
        # Only by its path can OpenCV find the weights beside a graph, but on Windows not every path can be opened.
        source = str(path) if WEIGHTS_FILE.search(content) else np.frombuffer(content, np.uint8)
        self._network = cv2.dnn.readNetFromONNX(source)
        graph = self._network.dump()
        self._input, shape = INPUT.findall(graph)[0]  # SFace's graph lists stale inputs after the real one.
        layout = CHANNELS_LAST.fullmatch(shape) or CHANNELS_FIRST.fullmatch(shape)
        if not layout:
            raise FaceveilError(f"{path} takes an input of {shape}: give a recogniser that takes square RGB pictures")
        self.channels_last = layout.re is CHANNELS_LAST
        self.side = int(layout[1] or USUAL_SIDE)
        # This is InsightFace's rule for a network that scales its own input, as those from MXNet do.
        first_operations = "".join(graph.split("// op #")[1:9])
        self.scales_itself = 'operation: "sub"' in first_operations and 'operation: "mul"' in first_operations
        self.feeding = f"{shape} RGB values from {'0 to 255' if self.scales_itself else '-1 to 1'}"

    def outputs(self, crop: Array) -> dict[str, Array]:
        """Return the network's outputs for a side x side x 3 crop, by name, without lone numbers such as a norm."""
        pixels = crop if self.channels_last else crop.transpose(2, 0, 1)
        batch = np.ascontiguousarray(pixels[None], np.float32)
        self._network.setInput(batch if self.scales_itself else batch / 127.5 - 1, self._input)
        names = self._network.getUnconnectedOutLayersNames()
        outputs = zip(names, self._network.forward(names), strict=True)
        # OpenCV gives None for a norm that it has merged into the division that follows.
        return {name: values.flatten() for name, values in outputs if np.size(values) > 1}


@cache
def weights_files(path: Path, digest: str) -> list[Path]:
    """Return the files beside a graph that hold its weights. The graph is read again only if its `digest` is new."""
    content = path.read_bytes()
    names = {content[match.end() : match.end() + ord(match[1])].decode() for match in WEIGHTS_FILE.finditer(content)}
    return [path.parent / name for name in sorted(names)]
