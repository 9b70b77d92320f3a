"""Embedding files: NumPy's and MATLAB's arrays, and Parquet and text tables."""

import math
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError
from faceveil.data.arrays import LABEL_NAMES, Embeddings, check_shape, checked_embeddings
from faceveil.data.columns import columns_of, table_embeddings
from faceveil.data.delimited import column_names, has_subject
from faceveil.data.names import as_text

MAX_BYTES = 4 * 10**9
ARRAY_NAMES = {"embeddings": "values", "embedding": "values", "subjects": "subject", "subject": "subject"} | LABEL_NAMES


def read_embeddings(path: Path) -> Embeddings:
    _check_size(path, path.stat().st_size)
    try:
        return READERS[path.suffix.lower()](path)
    except FaceveilError:
        raise
    except Exception as error:  # each reader and each decompressor has errors of its own
        cause = str(error).partition("\n")[0][:100]
        raise FaceveilError(f"{path} cannot be read as a {path.suffix} file ({cause}): save it again") from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise FaceveilError(f"{path} is past the limit of 4 GB for embeddings: use a part of it")


def _from_named_arrays(
    path: Path, names: Iterable[str], shape_of: Callable[[str], tuple[int, ...]], load: Callable[[str], Array]
) -> Embeddings:
    """Only the arrays that are used get loaded, and only once their shapes are known to be sane."""
    used: dict[str, str] = {}
    ignored = []
    for name in names:
        if name.lower() in ARRAY_NAMES and ARRAY_NAMES[name.lower()] not in used:
            used[ARRAY_NAMES[name.lower()]] = name
        else:
            ignored.append(name)
    if not {"values", "subject"} <= set(used):
        raise FaceveilError(
            f"{path} needs the arrays 'embeddings' and 'subjects', but holds {[*used.values(), *ignored]}"
        )
    check_shape(str(path), shape_of(used["values"]))
    _check_size(path, 4 * sum(math.prod(shape_of(name)) for name in used.values()))
    arrays = {column: load(name) for column, name in used.items()}
    return checked_embeddings(str(path), arrays.pop("values"), arrays, ignored=[f"array {name!r}" for name in ignored])


def _read_npz(path: Path) -> Embeddings:
    def shape_of(name: str) -> tuple[int, ...]:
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

    def load(name: str) -> Array:
        with archive.open(f"{name}.npy") as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    with zipfile.ZipFile(path) as archive:
        return _from_named_arrays(path, [name.removesuffix(".npy") for name in archive.namelist()], shape_of, load)


def _read_mat(path: Path) -> Embeddings:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    def load(name: str) -> Array:
        return np.asarray(loadmat(path, variable_names=[name], simplify_cells=True)[name])

    try:
        shapes = {name: shape for name, shape, _ in whosmat(path)}
        return _from_named_arrays(path, shapes, shapes.__getitem__, load)
    except (NotImplementedError, MatReadError) as error:
        raise FaceveilError(f"{path} cannot be read ({error}): in MATLAB, save it with -v7") from None


def _read_parquet(path: Path) -> Embeddings:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    _check_size(path, 4 * sum(group.column(at).num_values for group in groups for at in range(group.num_columns)))
    table = file.read()
    header = column_names(table.column_names)
    if not has_subject(header) or not len(table):
        raise FaceveilError(f"{path} needs a column 'subject', and a row for each sample")
    firsts = [column[0].as_py() for column in table.columns]
    columns = columns_of(path, header, {at: len(cell) for at, cell in enumerate(firsts) if isinstance(cell, list)})
    parts = [table[column].to_numpy() for column in columns.values]
    if len(parts) == 1:
        for row, vector in enumerate(parts[0]):
            if np.shape(vector) != np.shape(parts[0][0]):
                raise FaceveilError(f"{path}, row {row}: the vector is missing or differs in length; mend that row")
    vectors = np.stack(parts[0]) if len(parts) == 1 else np.column_stack(parts)
    labels = {name: as_text(np.array(table[at].to_pylist(), object)) for name, at in columns.labels.items()}
    return table_embeddings(path, vectors, labels, (), columns.ignored)


def _read_csv(path: Path) -> Embeddings:
    from faceveil.data.csv_embeddings import read_csv  # Arrow is slow to import

    return read_csv(path)


READERS = {".npz": _read_npz, ".mat": _read_mat, ".parquet": _read_parquet, ".csv": _read_csv, ".tsv": _read_csv}
