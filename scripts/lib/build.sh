# shellcheck shell=bash
# Configures and builds with the pinned environment. All output goes to stderr.

# shellcheck source=scripts/lib/environments.sh
source "$(dirname "${BASH_SOURCE[0]}")/environments.sh"

toolchain=$environments/build
source_directory=$root
build_directory=$root/build
required_environments=(build)

# Every script passes the same options, so that none rebuilds what another has built.
cmake_options=(
  -G Ninja -Wno-author -Wno-unused-cli -DCMAKE_MESSAGE_LOG_LEVEL=ERROR
  -DCMAKE_BUILD_TYPE=Release
  -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG"
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
  -DCMAKE_PREFIX_PATH="$toolchain"
)
if [ "$(uname -s)" = Linux ]; then
  cmake_options+=(-DCMAKE_C_COMPILER="$toolchain/bin/gcc" -DCMAKE_CXX_COMPILER="$toolchain/bin/g++")
  # mold's dependency files do not escape spaces in paths, which would relink on every build.
  cmake_options+=(-DCMAKE_LINKER_TYPE=MOLD -DCMAKE_LINK_DEPENDS_USE_LINKER=OFF)
fi
checkout_options=(
  -DPOLICYFIT_PYTHON="$environments/runtimes/bin/python"
  -DPOLICYFIT_PACKAGE_PYTHON="$environments/python/bin/python"
)
# Warnings are errors only on the platform that CI builds on.
if [ "$(uname -sm)" = 'Linux x86_64' ]; then checkout_options+=(-DPOLICYFIT_WARNINGS_AS_ERRORS=ON); fi

# Available memory in bytes: MemAvailable, capped by the cgroup limits of a container or Slurm job.
get_available_memory() {
  local cgroup
  if [ ! -r /proc/meminfo ]; then sysctl -n hw.memsize; return; fi
  {
    awk '/^MemAvailable/ { printf "%.0f\n", $2 * 1024 }' /proc/meminfo
    cgroup=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
    while [ "$cgroup" != /sys/fs ]; do
      grep -sv max "$cgroup/memory.max" || true
      cgroup=${cgroup%/*}
    done
  } | sort -n | sed -n 1p
}

# One job per core, and at most one per 2 GB: compiling a file that includes LibTorch can use that.
get_job_count() {
  local core_count max_jobs
  if [ -n "${CMAKE_BUILD_PARALLEL_LEVEL:-}" ]; then echo "$CMAKE_BUILD_PARALLEL_LEVEL"; return; fi
  if has_command nproc; then core_count=$(env -u OMP_NUM_THREADS nproc); else core_count=$(sysctl -n hw.ncpu); fi
  max_jobs=$(($(get_available_memory) / 2000000000))
  echo $((max_jobs < 1 ? 1 : max_jobs < core_count ? max_jobs : core_count))
}

# Puts the pinned tools on PATH, and unsets the variables that refer to other toolchains.
activate_toolchain() {
  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH
  unset CC CXX CMAKE_PREFIX_PATH CONDA_PREFIX
  export PATH=$toolchain/bin:$PATH
  export CCACHE_DIR=${CCACHE_DIR:-$environments/ccache} CCACHE_BASEDIR=$root
  # Without this, ccache does not cache the files that use a precompiled header.
  export CCACHE_SLOPPINESS=pch_defines,time_macros
}

# conda writes the environment's path into GCC's spec files, where an unescaped space would split it.
escape_spaces_in_specs() {
  local file specs escaped=${toolchain// /\\ }
  for file in "$toolchain"/lib/gcc/*/*/{,conda.}specs; do
    grep -qsF "$toolchain" "$file" || continue
    specs=$(cat "$file"; echo .)
    specs=${specs//"$toolchain"/"$escaped"}
    printf %s "${specs%.}" >"$file.tmp"
    mv "$file.tmp" "$file"
  done
}

update_configuration() {
  local options=("${cmake_options[@]}" "${checkout_options[@]}") stamp name
  stamp=$(
    printf '%s\n' "$root" "${options[@]}"
    for name in "${required_environments[@]}"; do get_environment_stamp "$name"; done
  )
  if is_stamp_current "$build_directory/.stamp" "$stamp" && [ -f "$build_directory/build.ninja" ]; then return; fi
  print_message "Configuring $build_directory"
  # conda packages preserve mtimes, so Ninja rebuilds against new ones only if its log is deleted.
  rm -f "$build_directory/.stamp" "$build_directory/.ninja_log"
  escape_spaces_in_specs
  cmake --fresh -S "$source_directory" -B "$build_directory" "${options[@]}" >/dev/null
  echo "$stamp" >"$build_directory/.stamp"
}

update_targets() {
  activate_toolchain
  update_configuration
  ninja -C "$build_directory" -j "$(get_job_count)" "$@" |
    { grep --line-buffered -Ev '^ninja: (Entering|no work)|Re-checking globbed' || true; }
}

# build_targets TARGET...: sets up, configures and builds in $build_directory, skipping current steps.
build_targets() {
  ensure_environment build
  run_with_lock "$build_directory/.lock" update_targets "$@" >&2
}

# build_package [TARGET...]: builds the Python package in $build_directory/python, against the
# library in $build_directory.
# shellcheck disable=SC2120  # The arguments are optional.
build_package() {
  ensure_environment python
  local required_environments=("${required_environments[@]}" python) source_directory=$root/src/python
  local checkout_options=(
    "${checkout_options[@]}"
    -Dpolicyfit_DIR="$build_directory/lib/cmake/policyfit"
    -DPython_EXECUTABLE="$environments/python/bin/python"
  )
  local build_directory=$build_directory/python
  build_targets "$@"
}
