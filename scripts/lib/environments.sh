# shellcheck shell=bash
# Creates the pinned environments. Sourced by the scripts, and written for bash 3.2.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
environments=${POLICYFIT_ENVIRONMENTS:-$root/.env}
micromamba_url=${POLICYFIT_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0}

print_message() { printf '%s\n' "$@" >&2; }
exit_with_error() { print_message "$@"; exit 1; }
has_command() { command -v "$1" >/dev/null; }

# conda's platform name for this OS and architecture.
get_conda_platform() {
  case $(uname -sm) in
    'Linux x86_64') echo linux-64 ;;
    'Linux aarch64') echo linux-aarch64 ;;
    'Darwin x86_64') echo osx-64 ;;
    'Darwin arm64') echo osx-arm64 ;;
    *) exit_with_error "There is no environment for $(uname -sm). docs/install.md shows a plain CMake build." ;;
  esac
}

# run_with_lock FILE COMMAND...: runs COMMAND in a subshell that holds an exclusive lock on FILE.
# The kernel releases the lock when its last holder exits. macOS has Perl but no flock command.
run_with_lock() (
  mkdir -p "$(dirname "$1")"
  exec 9>>"$1"
  if has_command flock; then flock 9; else perl -e 'flock(STDOUT, 2) or die "cannot lock: $!\n"' >&9; fi
  shift
  "$@"
)

# download_file URL PATH
download_file() {
  if has_command curl; then
    curl --fail --silent --show-error --location --connect-timeout 30 --output "$2" "$1"
  else
    wget --quiet --timeout 30 --output-document "$2" "$1"
  fi
}

compute_sha256() { if has_command sha256sum; then sha256sum; else shasum -a 256; fi | cut -c1-64; }

fetch_micromamba() {
  local url temporary=$environments/micromamba.tmp
  local hint="Install micromamba, mamba or conda (https://mamba.readthedocs.io) and try again."
  url=$micromamba_url/micromamba-$(get_conda_platform)
  print_message "Fetching $url"
  if ! download_file "$url" "$temporary" || ! download_file "$url.sha256" "$temporary.sha256"; then
    exit_with_error "Cannot fetch $url. $hint"
  fi
  if [ "$(compute_sha256 <"$temporary")" != "$(cut -c1-64 "$temporary.sha256")" ]; then
    exit_with_error "The fetched micromamba does not match its published checksum. $hint"
  fi
  rm "$temporary.sha256"
  chmod +x "$temporary"
  mv "$temporary" "$environments/micromamba"
}

# create_environment PREFIX ARGUMENT...: uses the first package manager found, or fetches micromamba.
create_environment() {
  local manager arguments=(create --yes --quiet --override-channels --channel conda-forge --prefix "$@")
  for manager in micromamba "${MAMBA_EXE:-mamba}" "${CONDA_EXE:-conda}"; do
    if has_command "$manager"; then
      "$manager" "${arguments[@]}" || exit_with_error "$manager could not install:" "${@:2}"
      return
    fi
  done
  [ -x "$environments/micromamba" ] || fetch_micromamba
  MAMBA_ROOT_PREFIX=$environments/mamba "$environments/micromamba" "${arguments[@]}"
}

# read_pins NAME: prints the pins in scripts/environments/NAME.txt and NAME.<os>.txt, one per line.
read_pins() {
  local file
  for file in "$root/scripts/environments/$1"{,".$(uname -s | tr '[:upper:]' '[:lower:]')"}.txt; do
    if [ -f "$file" ]; then grep -v -e '^#' -e '^$' "$file"; fi
  done
}

# An environment embeds its absolute path, so it is out of date when that path or its pins change.
get_environment_stamp() { echo "$environments/$1"; read_pins "$1"; read_pins "$1.npm"; }

# is_stamp_current FILE TEXT: whether FILE contains exactly TEXT. A stamp is written after the step
# that it records, so an interrupted step is repeated.
is_stamp_current() { [ -f "$1" ] && [ "$(cat "$1")" = "$2" ]; }

# install_npm_packages NAME: installs the pins of NAME.npm.txt, if any, with the environment's npm.
install_npm_packages() {
  local prefix=$environments/$1 pin specs=()
  while read -r pin; do specs+=("$pin"); done < <(read_pins "$1.npm")
  if [ ${#specs[@]} -eq 0 ]; then return; fi
  PATH=$prefix/bin:$PATH npm install --global --prefix "$prefix" --ignore-scripts --no-audit --no-fund \
    --loglevel=error "${specs[@]}" || exit_with_error "npm could not install:" "${specs[@]}"
}

update_environment() {
  local prefix=$environments/$1 stamp pin specs=()
  stamp=$(get_environment_stamp "$1")
  if is_stamp_current "$prefix/.stamp" "$stamp"; then return; fi
  print_message "Setting up the $1 environment in $prefix"
  while read -r pin; do specs+=("$pin"); done < <(read_pins "$1")
  rm -f "$prefix/.stamp"
  rm -rf "$prefix"
  create_environment "$prefix" "${specs[@]}" >&2
  install_npm_packages "$1" >&2
  echo "$stamp" >"$prefix/.stamp"
}

# ensure_environment NAME: creates $environments/NAME, unless it is up to date. Its conda-forge
# packages are pinned in scripts/environments/NAME.txt, and its npm packages in NAME.npm.txt.
ensure_environment() { run_with_lock "$environments/.lock" update_environment "$1"; }
