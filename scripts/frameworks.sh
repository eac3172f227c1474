# shellcheck shell=bash
# The package and the frameworks that it feeds. Source it after common.sh.

# Builds the Python package, unless OMMAT_BUILD_DIR has one, and puts it and the program in reach.
prepare_package() {
    if [[ -z ${OMMAT_BUILD_DIR:-} ]]; then
        install_build_packages
        install_packages python3-dev
        [[ -f build/CMakeCache.txt ]] || cmake --preset default -DOMMAT_TESTS=OFF >&2
        cmake --preset default -DOMMAT_PYTHON=ON >&2
        cmake --build --preset default --target ommat ommat_python --parallel "$(nproc)" >&2
    fi
    OMMAT_BUILD_DIR=$(realpath "${OMMAT_BUILD_DIR:-build}")
    export OMMAT_BUILD_DIR PYTHONPATH=$OMMAT_BUILD_DIR/python PATH=$OMMAT_BUILD_DIR:$PATH
}

# prepare_framework FRAMEWORK [REQUIREMENTS]
# Sets $venv to an environment with the framework, and any further requirements. Only MXNet, which
# needs an old NumPy, has one that scripts/test does not use too.
prepare_framework() {
    local name=test own=tests/oracle/requirements.txt
    case $1 in
    paddle)
        prepare_venv "$own"
        own=tests/python/frameworks/requirements-paddle.txt
        ;;
    tensorflow) name=records own=tests/oracle/records/requirements.txt ;;
    mxnet) name=mxnet own=tests/python/frameworks/requirements-mxnet.txt ;;
    esac
    prepare_venv "$own" "$name"
    # Both files at once, or the second could upgrade what the first holds back.
    [[ -z ${2:-} ]] || prepare_venv "$2" "$name" --requirement "$own"
}
