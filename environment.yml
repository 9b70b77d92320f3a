# The one list of pinned versions. Without conda, the Makefile hands these same pins to pip.
# Of the two releases of torch that are tested, pip takes the older.
name: faceveil
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  - cachetools==7.2.1
  - cryptography==50.0.2
  - filelock==4.2.0
  - huggingface_hub==1.32.0
  - ipykernel==7.4.0
  - ipywidgets==8.1.9
  - jinja2==3.1.6
  - joblib==1.6.0
  - jupyterlab==4.6.4
  - matplotlib-base==3.11.2
  - numpy==2.4.6
  - pandas==3.0.6
  - papermill==2.7.0
  - pillow==12.3.0
  - pillow-heif==1.3.0
  - platformdirs==4.13.0
  - pyarrow==25.0.0
  - pydantic==2.13.4
  - pytorch-cpu>=2.13.0,<=2.14.1
  - pyyaml==6.0.3
  - scikit-learn==1.9.1
  - scipy==1.17.1
  - seaborn==0.13.2
  - threadpoolctl==3.7.0
  - tqdm==4.70.1
  # The extra "dlib"
  - dlib=20.0.0=cpu*
  - face_recognition_models==0.3.0
  # The extra "cluster"
  - distributed==2026.8.0
  # The extra "dev"
  - hypothesis==6.170.1
  - mypy==1.20.0
  - psutil==7.2.2
  - pytest==9.1.1
  - pytest-xdist==3.8.0
  - ruff==0.16.9
  - pip:
      # conda-forge builds OpenCV either with Qt or against a protobuf that torch cannot share.
      - opencv-python-headless==5.1.0.95
      - pillow-avif-plugin==1.6.0
      - import-linter==2.18
      - playwright==1.66.1
      # The extra "homomorphic"
      - tenseal==0.3.18
