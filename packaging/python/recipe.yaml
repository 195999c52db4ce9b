# The Python package, linked against the library that ../library builds. docs/install.md has the commands.

package:
  name: policyfit-python
  version: 0.1.0

source:
  path: ../..

build:
  script: >-
    ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation
    --config-settings cmake.source-dir=src/python

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake 4.4.*
    - ninja 1.13.*
  host:
    - policyfit 0.1.0.*
    - fmt 12.1.*
    - pip
    - pybind11 3.0.*
    - python 3.12.*
    - pytorch 2.13.0.* cpu*
    - scikit-build-core 0.12.*
  run:
    - policyfit 0.1.0.*
    - gymnasium >=1
    - numpy >=1.26
    - pandas >=2
    - python
    - tqdm >=4

tests:
  - script:
      - python -m policyfit run obstacle

about:
  summary: policyfit for notebooks, objectives in PyTorch, and Gymnasium
  license: MIT
  license_file: LICENSE
