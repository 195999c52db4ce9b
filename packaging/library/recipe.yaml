# The program and the C++ library. docs/install.md has the commands.
# A test keeps the version and the pins equal to CMakeLists.txt and scripts/environments/build.txt.

package:
  name: policyfit
  version: 0.1.0

source:
  path: ../..

build:
  script:
    env:
      # The build inherits no environment variables, and npm needs this one behind a proxy.
      NODE_EXTRA_CA_CERTS: ${{ env.get("NODE_EXTRA_CA_CERTS", default="") }}
    content:
      - cmake -S . -B build-conda -G Ninja ${CMAKE_ARGS} -DPOLICYFIT_TESTS=OFF
      - cmake --build build-conda --parallel "${CPU_COUNT}"
      - cmake --install build-conda

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake 4.4.*
    - ninja 1.13.*
    - nodejs 26.*
  host:
    - cli11 2.7.*
    - fast_float 8.1.*
    - fmt 12.1.*
    - highfive 3.3.*
    - indicators 2.3.*
    - libarrow 25.0.*
    - libboost-headers 1.91.*
    - libhwy 1.4.*
    - libonnx 1.22.*
    - libparquet 25.0.*
    - libtorch 2.13.0.* cpu*
    - libzip 1.12.*
    - nlohmann_json 3.12.*
    - simdjson 4.6.*
    - tbb-devel 2023.1.*
    - yaml-cpp 0.8.*
    # Linked through HighFive and ONNX. Naming them makes them run-time requirements.
    - hdf5
    - libabseil
    - libprotobuf
  run:
    # For the installed headers.
    - nlohmann_json 3.12.*

tests:
  - script:
      - policyfit run obstacle
  - package_contents:
      include:
        - policyfit/experiment/run.hpp

about:
  summary: Train policies by m-projection and e-projection, and see which one hits the obstacle
  license: MIT AND BSD-3-Clause  # The second is that of the chart libraries.
  license_file: LICENSE
