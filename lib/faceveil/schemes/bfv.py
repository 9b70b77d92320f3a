"""Compute inner products under BFV encryption, with the Microsoft SEAL that TenSEAL ships.

TenSEAL's vectors cannot be seeded, and a study must be repeatable, so this uses the SEAL interface beneath them.
"""

from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from faceveil.core.arrays import Array

if find_spec("tenseal"):  # TenSEAL is an optional extra.
    import tenseal.sealapi as seal

SLOTS = 4096
MODULUS = 1032193  # Batching needs a prime that is 1 modulo 2 * SLOTS.
CIPHERTEXT_BYTES = 89_000  # SEAL compresses one to about 88,550 bytes, and zeros fill up the rest.
# Adding a ciphertext to itself under each of these turns leaves the sum of all slots in every slot.
TURNS = [pow(3, 2**step, 2 * SLOTS) for step in range(11)] + [2 * SLOTS - 1]


def encrypt(values: Array, key: Array, randomness: Array) -> Array:
    """Return the bytes of a ciphertext of up to `SLOTS` integers. `key` and `randomness` are seeds of 8 x 64 bits."""
    ciphertext = _encrypted(_context(randomness), _secret_key(tuple(key)), values)
    with TemporaryDirectory() as folder:  # SEAL's Python interface saves only to files.
        path = Path(folder, "ciphertext")
        ciphertext.save(str(path))
        return np.frombuffer(path.read_bytes().ljust(CIPHERTEXT_BYTES, b"\0"), np.uint8)


def decrypt(content: Array, key: Array) -> Array:
    """Return the `SLOTS` integers in the bytes of a ciphertext."""
    return _decrypted(_secret_key(tuple(key)), _loaded(content))


def inner_products(content: Array, key: Array, vectors: Array) -> Array:
    """Return the inner product of a ciphertext with each row of vectors x integers.

    Each vector is encrypted too, and only the sums are ever decrypted.
    """
    secret_key = _secret_key(tuple(key))
    stored = _loaded(content)
    relinearisation, turning = _server_keys(tuple(key))
    server = seal.Evaluator(_shared_context())
    sums = []
    for vector in vectors:
        product = _encrypted(_shared_context(), secret_key, vector)
        turned = seal.Ciphertext()
        server.multiply_inplace(product, stored)
        server.relinearize_inplace(product, relinearisation)
        for turn in TURNS:
            server.apply_galois(product, turn, turning, turned)
            server.add_inplace(product, turned)
        sums.append(_decrypted(secret_key, product)[0])
    return np.array(sums)


def _context(seed: Any = None) -> Any:
    """Return a SEAL context. A seeded one starts every draw from its seed again, so it may serve for one draw only."""
    parameters = seal.EncryptionParameters(seal.SCHEME_TYPE.BFV)
    parameters.set_poly_modulus_degree(SLOTS)
    parameters.set_coeff_modulus(seal.CoeffModulus.BFVDefault(SLOTS, seal.SEC_LEVEL_TYPE.TC128))
    parameters.set_plain_modulus(seal.Modulus(MODULUS))
    if seed is not None:
        parameters.set_random_generator(seal.Blake2xbPRNGFactory([int(word) for word in seed]))
    return seal.SEALContext(parameters, False, seal.SEC_LEVEL_TYPE.TC128)


@cache
def _shared_context() -> Any:
    return _context()


@cache
def _encoder() -> Any:
    return seal.BatchEncoder(_shared_context())


@lru_cache(maxsize=512)
def _secret_key(seed: tuple[int, ...]) -> Any:
    generator = seal.KeyGenerator(_context(seed))
    return generator.secret_key()


@lru_cache(maxsize=4)
def _server_keys(seed: tuple[int, ...]) -> tuple[Any, Any]:
    """Return the public keys that let a server multiply and turn ciphertexts."""
    generator = seal.KeyGenerator(_shared_context(), _secret_key(seed))
    relinearisation = seal.RelinKeys()
    turning = seal.GaloisKeys()
    generator.create_relin_keys(relinearisation)
    generator.create_galois_keys(TURNS, turning)
    return relinearisation, turning


def _encrypted(context: Any, secret_key: Any, values: Array) -> Any:
    plaintext = seal.Plaintext()
    ciphertext = seal.Ciphertext()
    _encoder().encode((values % MODULUS).tolist(), plaintext)
    seal.Encryptor(context, secret_key).encrypt_symmetric(plaintext, ciphertext)
    return ciphertext


def _decrypted(secret_key: Any, ciphertext: Any) -> Array:
    plaintext = seal.Plaintext()
    seal.Decryptor(_shared_context(), secret_key).decrypt(ciphertext, plaintext)
    return np.array(_encoder().decode_int64(plaintext))


def _loaded(content: Array) -> Any:
    """Return the ciphertext that these bytes hold."""
    ciphertext = seal.Ciphertext()
    with TemporaryDirectory() as folder:
        path = Path(folder, "ciphertext")
        path.write_bytes(content.tobytes())
        ciphertext.load(_shared_context(), str(path))
    return ciphertext
