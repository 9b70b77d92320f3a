"""Read a file of embeddings: NumPy's or MATLAB's arrays, or a Parquet or text table."""

import math
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.data.arrays import LABEL_NAMES, Embeddings, check_shape, checked_embeddings
from faceveil.data.embedding_tables import frame_embeddings, read_csv

MAX_BYTES = 4 * 10**9
ARRAY_NAMES = {"embeddings": "values", "embedding": "values", "subjects": "subject", "subject": "subject"} | LABEL_NAMES


def read_embeddings(path: Path) -> Embeddings:
    """Return the embeddings in a file, whose suffix says what kind it is."""
    _check_size(path, path.stat().st_size)
    try:
        return READERS[path.suffix.lower()](path)
    except FaceveilError:
        raise
    except Exception as error:  # Each reader and each decompressor has errors of its own.
        cause = str(error).partition("\n")[0][:100]
        raise FaceveilError(f"{path} cannot be read as a {path.suffix} file ({cause}): save it again") from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise FaceveilError(f"{path} is past the limit of 4 GB for embeddings: use a part of it")


def _from_named_arrays(
    path: Path, names: list[str], shape_of: Callable[[str], tuple[int, ...]], load: Callable[[str], Array]
) -> Embeddings:
    """Return the embeddings among a file's named arrays.

    Only the arrays that are used get loaded, and only after their shapes have shown that they fit in memory.
    """
    used = {ARRAY_NAMES[name.lower()]: name for name in reversed(names) if name.lower() in ARRAY_NAMES}
    if not {"values", "subject"} <= set(used):
        raise FaceveilError(f"{path} needs the arrays 'embeddings' and 'subjects', but holds {names}")
    check_shape(str(path), shape_of(used["values"]))
    _check_size(path, 4 * sum(math.prod(shape_of(name)) for name in used.values()))
    arrays = {column: load(name) for column, name in used.items()}
    ignored = [f"array {name!r}" for name in names if name not in used.values()]
    return checked_embeddings(str(path), arrays.pop("values"), arrays, ignored=ignored)


def _read_npz(path: Path) -> Embeddings:
    def shape_of(name: str) -> tuple[int, ...]:
        """Return an array's shape from its header, without loading it. A pickle is refused."""
        with archive.open(f"{name}.npy") as file:
            is_first_version = np.lib.format.read_magic(file) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
            shape, _, dtype = read(file)
        if dtype.hasobject:
            raise FaceveilError(
                f"{path}: {name!r} holds Python objects, and pickles are never loaded; save embeddings as one array of "
                "numbers, and names as numpy.array(names, dtype=str)"
            )
        _check_size(path, math.prod(shape) * dtype.itemsize)
        return shape

    with zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as arrays:
        return _from_named_arrays(path, arrays.files, shape_of, arrays.__getitem__)


def _read_mat(path: Path) -> Embeddings:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    def load(name: str) -> Array:
        return np.asarray(loadmat(path, variable_names=[name], simplify_cells=True)[name])

    try:
        shapes = {}
        for name, shape, kind in whosmat(path):
            if kind == "cell" and ARRAY_NAMES.get(name.lower()) == "values":
                raise FaceveilError(f"{path}: {name!r} is a cell array; save one row for each sample, with cell2mat")
            shapes[name] = shape
        return _from_named_arrays(path, list(shapes), shapes.__getitem__, load)
    except (NotImplementedError, MatReadError) as error:
        raise FaceveilError(f"{path} cannot be read ({error}): in MATLAB, save it with -v7") from None


def _read_parquet(path: Path) -> Embeddings:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    _check_size(path, 4 * sum(group.column(at).num_values for group in groups for at in range(group.num_columns)))
    # Without pandas's metadata, a column that was saved as the index is a column like any other.
    return frame_embeddings(str(path), file.read().to_pandas(ignore_metadata=True, integer_object_nulls=True), {})


READERS = {".npz": _read_npz, ".mat": _read_mat, ".parquet": _read_parquet, ".csv": read_csv, ".tsv": read_csv}
