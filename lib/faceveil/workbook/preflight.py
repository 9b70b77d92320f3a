"""Refuse what cannot work before any kernel starts."""

from faceveil.benchmark.configuration import configurations
from faceveil.core.protocols import choose_protocol
from faceveil.data import load_samples
from faceveil.features.choose import choose_features, feature_lengths
from faceveil.schemes.gan import check_device
from faceveil.workbook.params import Params


def check(params: Params) -> None:
    samples = load_samples(params)
    params = choose_features(samples, choose_protocol(samples, params))
    configurations(params, feature_lengths(samples, params))
    check_device(params.device)
