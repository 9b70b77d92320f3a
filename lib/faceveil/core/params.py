"""The one schema of all parameters, which docs/parameters.md explains.

The parameters come in groups, one for each notebook that has any. Later notebooks inherit the earlier groups.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from faceveil.core.errors import FaceveilError, unknown

PATHS = ("data", "background", "pairs", "groups", "attacker_data")
# A trait's name becomes that of a feature type, and a `target` in security.csv, where these have other meanings.
TAKEN_NAMES = ("pca", "binary", "given", "stolen", "renewed", "unprotected", "small_lock", "picture")


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _decoded(value: Any) -> Any:
    """Read text as YAML, since plain papermill passes lists and mappings as text."""
    return parse_yaml(value, "a parameter") if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    """Let a single value stand for a list of one."""
    value = _decoded(value)
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _listed_or_all(value: Any) -> Any:
    return "all" if _listed(value) == ["all"] else _listed(value)


def _listed_or_labelled(value: Any) -> Any:
    value = _decoded(value)
    return value if isinstance(value, dict) else _listed(value)


def _path_or_traits(value: Any) -> Any:
    """Read text such as "{face: faces, voice: voices.npz}" as a mapping. Any other text is a path."""
    is_mapping = isinstance(value, str) and value.startswith("{") and value.endswith("}") and not Path(value).exists()
    return _decoded(value) if is_mapping else value


def for_each_path(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return the value of a parameter among `PATHS`, with `change` applied to its path or to that of each trait."""
    value = _path_or_traits(value)
    return {name: change(path) for name, path in value.items()} if isinstance(value, dict) else change(value)


def check_trait_names(names: Iterable[Any]) -> None:
    """Refuse names of traits that could not serve as the names of files and of feature types."""
    for name in names:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,19}", str(name)) or name in TAKEN_NAMES or name.startswith("picture_"):
            raise FaceveilError(
                f"a trait cannot be named {name!r}: use a small letter and up to 19 more, digits or _, as in "
                f"left_iris, but none of {', '.join(TAKEN_NAMES)} or picture_*"
            )


def _distinct(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _not_one(victims: int) -> int:
    if victims == 1:
        raise ValueError("Input should be 0, or at least 2 so that another victim's picture can serve as the control")
    return victims


def _with_one_group(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"Input should be a regular expression ({error})") from error
    if groups != 1:
        raise ValueError("Input should have one (group), around the person's name")
    return pattern


Whole = Annotated[int, BeforeValidator(_number), Field(ge=0)]
Count = Annotated[Whole, Field(ge=1)]
Real = Annotated[float, BeforeValidator(_number), Field(ge=0, allow_inf_nan=False)]
Rate = Annotated[Real, Field(gt=0, lt=1)]
Source = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, Path | int) else value)]
SOME = Field(min_length=1)


class _Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class DataParams(_Group):
    data: Annotated[
        Annotated[Source, SOME] | Annotated[dict[str, Annotated[Source, SOME]], SOME], BeforeValidator(_path_or_traits)
    ] = "orl"
    pair_people: bool = False
    background: Annotated[Source, SOME] | None = None
    subject_pattern: Annotated[str, AfterValidator(_with_one_group)] | None = None
    pairs: Annotated[Source, SOME] | None = None
    groups: Annotated[Source, SOME] | None = None
    protocol: Literal["auto", "paper", "disjoint"] = "auto"
    enroll_samples: Count | None = None
    repeats: Annotated[Count, Field(le=1000)] = 10
    seed: Whole = 0

    @property
    def trait_paths(self) -> dict[str, str]:
        """The path of each trait by its name, if `data` names traits."""
        return self.data if isinstance(self.data, dict) else {}

    @property
    def sources(self) -> list[str]:
        """The path of the data or of each of its traits, followed by that of the background if there is one."""
        paths = list(self.data.values()) if isinstance(self.data, dict) else [self.data]
        return [*paths, self.background] if self.background else paths


class FeatureParams(_Group):
    features: Annotated[list[Source], SOME, BeforeValidator(_listed), AfterValidator(_distinct)] = []
    pca_size: Annotated[Count, Field(ge=2)] | None = None
    pca_whitening: Annotated[Real, Field(le=1)] = 0.25
    binary_size: Annotated[Count, Field(ge=8, le=4096)] = 200
    ga_generations: Whole = 20
    scale_features: bool = True


class GanParams(_Group):
    gan_hidden: Annotated[Count, Field(le=4096)] | None = None
    gan_epochs: Whole = 50
    gan_learning_rate: Annotated[Real, Field(gt=0)] = 0.01
    gan_activation: Literal["tanh", "relu", "sigmoid"] = "tanh"
    gan_output: Literal["of_mean", "mean_of_outputs"] = "of_mean"
    gan_loss: Literal["minimax", "non_saturating"] = "minimax"
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] = "cpu"

    @property
    def gan_settings(self) -> dict[str, Any]:
        """These parameters as settings of a GAN scheme. Those that are None are left out, for the scheme to choose."""
        given = {name.removeprefix("gan_"): getattr(self, name) for name in GanParams.model_fields}
        return {name: value for name, value in given.items() if value is not None}


class SweepParams(_Group):
    shapes: Annotated[
        Annotated[list[Count], SOME, AfterValidator(_distinct)] | Literal["all"], BeforeValidator(_listed_or_all)
    ] = "all"
    schemes: Annotated[list[str] | dict[str, str], SOME, BeforeValidator(_listed_or_labelled)] = ["gan_rp"]
    scheme_settings: Annotated[dict[str, dict[str, Any]], BeforeValidator(_decoded)] = {}
    fmr: Rate = 0.001
    max_comparisons: Annotated[Count, Field(ge=100)] = 1_000_000


class SecurityParams(_Group):
    attack_fmrs: Annotated[list[Rate], SOME, BeforeValidator(_listed), AfterValidator(_distinct)] | None = None
    attack_repeats: Whole = 3
    attacker_data: Annotated[Source, SOME] | None = None
    max_victims: Annotated[Count, Field(ge=2)] = 100
    picture_victims: Annotated[Whole, AfterValidator(_not_one)] = 10
    report_faces: bool | None = None


class ReportParams(_Group):
    title: Annotated[Source, Field(min_length=1, max_length=200)] | None = None


class Params(ReportParams, SecurityParams, SweepParams, GanParams, FeatureParams, DataParams):
    """All parameters of a study. Where a default is None or empty, the value is chosen to suit the data."""

    @property
    def forgery_fmrs(self) -> tuple[float, ...]:
        """The FMRs at whose thresholds forgeries are judged."""
        return tuple(self.attack_fmrs or [self.fmr])

    def changed(self) -> dict[str, Any]:
        """Return the parameters that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)

    def updated(self, **values: Any) -> Params:
        """Return a checked copy with these values. None stands for the default."""
        return validated(self.changed() | values)


def validated(values: Mapping[Any, Any]) -> Params:
    """Return the parameters with these values, or raise an error that names the first wrong one."""
    for key in values:
        if key not in Params.model_fields:
            raise unknown("parameter", str(key), Params.model_fields)
    try:
        return Params(**{key: value for key, value in values.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        key = fault["loc"][0]
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise FaceveilError(f"parameter {key} cannot be {values[key]!r}: {reason}") from None


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    """A YAML loader that refuses a key that is given twice, and reads 010 as ten rather than as an octal number."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key in keys:
            if keys.count(key) > 1:
                raise yaml.YAMLError(f"{key} is given twice")
        return super().construct_mapping(node, deep)

    def construct_yaml_int(self, node: Any) -> Any:
        return int(node.value) if re.fullmatch(r"-?(0|[1-9]\d*)", node.value) else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_scalar)  # a folder named by its date


def parse_yaml(text: str | bytes, origin: str) -> Any:
    """Return the value of a YAML text. An error names `origin` as the place that the text came from."""
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise FaceveilError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from None


def read_params(path: Path) -> dict[str, Any]:
    """Return the keys and values of a parameter file, which `validated` has yet to check."""
    values = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(values, dict | None):
        raise FaceveilError(f"{path} should hold one 'key: value' on each line, with a space after the colon")
    for key, value in (values or {}).items():
        if value is None:
            raise FaceveilError(f"{path} gives {key} no value: give one, or remove that line for the default")
    return values or {}
