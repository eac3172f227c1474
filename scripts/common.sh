# shellcheck shell=bash
# What the scripts share. Source it from the project's root.

step() {
    printf '\n== %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# Runs a command, and shows its output only if it fails. Leaves that in $output.
quietly() {
    local status=0
    output=$("$@" 2>&1 </dev/null) || status=$?
    ((status == 0)) || printf '%s\n' "$output" >&2
    return "$status"
}

# Likewise runs CMake, but shows warnings too, without the lines of progress around them.
quiet_cmake() {
    local output
    quietly cmake "$@" || return
    if [[ $output == *[Ww]arning* ]]; then
        grep -Ev '^(-- |\[ *[0-9]+(%|/[0-9]+)\] )' <<<"$output" >&2 || :
    fi
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "there is no sudo here; run this as root, then try again: $*"
    fi
}

is_installed() {
    local name=$1 states
    [[ $name == *:* ]] || name+=":$(dpkg --print-architecture)"
    states=$(dpkg-query --show --showformat='<${db:Status-Status}>' "$name" "${1%:*}:all" 2>&1) || :
    [[ $states == *'<installed>'* ]]
}

# Installs those of the given Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so these or their equivalents are assumed: $*" >&2
        return
    fi
    local package output missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    if ((${#missing[@]})); then
        step "Installing ${missing[*]}"
        # One broken source need not matter: the install fails if it does.
        quietly as_root apt-get update -qq || true
        quietly as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}"
    fi
}

# Installs what the library and the program need.
install_build_packages() {
    local packages=(gcc libc6-dev make cmake pkg-config ca-certificates libpopt-dev libjansson-dev
        libmxml-dev libjpeg-dev libspng-dev libwebp-dev libstb-dev libexif-dev nettle-dev
        liblmdb-dev libprotobuf-c-dev protobuf-compiler protobuf-c-compiler libisal-dev zlib1g-dev
        libutf8proc-dev libonnx-dev libhdf5-dev libzip-dev libvulkan-dev libvulkan-volk-dev
        glslang-tools)
    [[ ${CC:-} != clang ]] || packages+=(clang)
    # libcurl's -dev packages exclude one another, and any of them will do.
    pkg-config --exists libcurl 2>/dev/null || packages+=(libcurl4-openssl-dev)
    [[ $(uname -m) != x86_64 ]] || packages+=(libcpuinfo-dev)
    install_packages "${packages[@]}"
}

# Sets $photo to a photograph of a honey bee, from a jigsaw game's 2 MB of data.
install_photo() {
    photo=/usr/share/palapeli/collection/european-honey-bee.jpg
    [[ -f $photo ]] || install_packages palapeli-data
}

# prepare_venv REQUIREMENTS [NAME [PIP_OPTION...]]
# Sets $venv to a Python environment that has the given requirements. One named by OMMAT_VENV is
# used as it is.
prepare_venv() {
    venv=${OMMAT_VENV:-${XDG_CACHE_HOME:-$HOME/.cache}/ommat/${2:-test}-venv}
    [[ -z ${OMMAT_VENV:-} ]] || return 0
    local stamp
    stamp=$venv/installed-$(sha256sum <"$1" | cut -c-16)
    if ! "$venv/bin/python" -m pip --version &>/dev/null; then
        install_packages python3 python3-venv
        python3 -m venv --clear "$venv"
    fi
    if [[ ! -e $stamp ]]; then
        step "Installing $1 into $venv"
        "$venv/bin/python" -m pip install --no-compile --progress-bar off --requirement "$1" \
            "${@:3}" >&2
        touch "$stamp"
    fi
}
