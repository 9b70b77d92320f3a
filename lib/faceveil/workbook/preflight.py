"""Refuse what cannot work before any kernel starts."""

from faceveil.data import load_samples
from faceveil.evaluation.configuration import configurations
from faceveil.features.choose import choose_features, feature_lengths
from faceveil.params import Params
from faceveil.protocol import choose_protocol
from faceveil.schemes.gan import check_device


def check(params: Params) -> None:
    samples = load_samples(params)
    params = choose_features(samples, choose_protocol(samples, params))
    configurations(params, feature_lengths(samples, params))
    check_device(params.device)
