# conda-forge gives Python, and dlib, which PyPI has only as source. Everything else comes from PyPI, at the versions
# in pyproject.toml.
name: faceveil
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - dlib=*=cpu*
  - pip
  - pip:
      - --editable .[cluster,dev,dlib,homomorphic]
