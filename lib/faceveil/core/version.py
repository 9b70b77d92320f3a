"""The release of faceveil, and those of the packages that its results depend on."""

__version__ = "0.3.0"


def versions() -> dict[str, str]:
    """Return the version of faceveil, of Python and of each package that can change a result."""
    from importlib.metadata import version
    from platform import python_version

    packages = ("numpy", "scipy", "pandas", "scikit-learn", "torch", "pillow", "papermill")
    return {"faceveil": __version__, "python": python_version()} | {name: version(name) for name in packages}
