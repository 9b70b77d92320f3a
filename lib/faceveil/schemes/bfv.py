"""Inner products under BFV encryption, on the Microsoft SEAL that TenSEAL ships.

TenSEAL's vectors cannot be seeded, and a study must be repeatable, so this uses the SEAL interface beneath them.
"""

from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from faceveil.core.arrays import Array

if find_spec("tenseal"):  # an optional extra
    import tenseal.sealapi as seal

SLOTS = 4096
MODULUS = 1032193  # a prime that is 1 modulo 2 * SLOTS, as batching needs
CIPHERTEXT_BYTES = 89_000  # SEAL compresses one to about 88,550 bytes, and zeros fill up the rest
# Adding a ciphertext to itself under each of these turns leaves the sum of all slots in every slot.
TURNS = [pow(3, 2**step, 2 * SLOTS) for step in range(11)] + [2 * SLOTS - 1]


def encrypt(values: Array, key: Array, randomness: Array) -> Array:
    """The bytes of a ciphertext. `key` and `randomness` are seeds of 8 x 64 bits."""
    ciphertext = _encrypted(_context(randomness), _secret_key(tuple(key.tolist())), values)
    with TemporaryDirectory() as folder:  # SEAL's Python interface saves only to files
        path = Path(folder, "ciphertext")
        ciphertext.save(str(path))
        return np.frombuffer(path.read_bytes().ljust(CIPHERTEXT_BYTES, b"\0"), np.uint8)


def decrypt(content: Array, key: Array) -> Array:
    return _decrypted(_secret_key(tuple(key.tolist())), _loaded(content))


def inner_products(content: Array, key: Array, vectors: Array) -> Array:
    """Of a ciphertext with each vector, which is encrypted too. Only the sums are ever decrypted."""
    secret_key, stored = _secret_key(tuple(key.tolist())), _loaded(content)
    relinearisation, turning = _server_keys(tuple(key.tolist()))
    server, sums = seal.Evaluator(_shared_context()), []
    for vector in vectors:
        product, turned = _encrypted(_shared_context(), secret_key, vector), seal.Ciphertext()
        server.multiply_inplace(product, stored)
        server.relinearize_inplace(product, relinearisation)
        for turn in TURNS:
            server.apply_galois(product, turn, turning, turned)
            server.add_inplace(product, turned)
        sums.append(_decrypted(secret_key, product)[0])
    return np.array(sums)


def _context(seed: Any = None) -> Any:
    """A seeded context starts every draw from its seed again, so it may serve for one draw only."""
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
    """The public keys that let a server multiply and turn ciphertexts."""
    generator = seal.KeyGenerator(_shared_context(), _secret_key(seed))
    relinearisation, turning = seal.RelinKeys(), seal.GaloisKeys()
    generator.create_relin_keys(relinearisation)
    generator.create_galois_keys(TURNS, turning)
    return relinearisation, turning


def _encrypted(context: Any, secret_key: Any, values: Array) -> Any:
    plaintext, ciphertext = seal.Plaintext(), seal.Ciphertext()
    _encoder().encode((values % MODULUS).tolist(), plaintext)
    seal.Encryptor(context, secret_key).encrypt_symmetric(plaintext, ciphertext)
    return ciphertext


def _decrypted(secret_key: Any, ciphertext: Any) -> Array:
    plaintext = seal.Plaintext()
    seal.Decryptor(_shared_context(), secret_key).decrypt(ciphertext, plaintext)
    return np.array(_encoder().decode_int64(plaintext))


def _loaded(content: Array) -> Any:
    ciphertext = seal.Ciphertext()
    with TemporaryDirectory() as folder:
        path = Path(folder, "ciphertext")
        path.write_bytes(content.tobytes())
        ciphertext.load(_shared_context(), str(path))
    return ciphertext
