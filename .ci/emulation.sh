# shellcheck shell=bash
# What .ci/windows and .ci/aarch64 share. Their first argument is the folder for the other
# platform's Python. It is filled once, and can be used again.
environment=$(realpath -m "${1:?usage: $0 FOLDER [PYTEST_ARGUMENT]...}")
shift
version=$(<.python-version)
export ORT_DISABLE_TELEMETRY=1
unset PYTHONDONTWRITEBYTECODE # each child process would compile NumPy and onnx again

# usage: install_python CONDA_PLATFORM SITE_PACKAGES PIP_ARGUMENTS...
install_python() {
    micromamba create -q -y -p "$environment" -c conda-forge --platform "$1" "python=$version"
    "python$version" -m venv "$environment/host"
    "python$version" -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' |
        "$environment/host/bin/pip" install --quiet --upgrade --no-compile --only-binary :all: \
            --target "$2" "${@:3}" --requirement /dev/stdin onnxruntime pytest hypothesis
}

# setuptools cannot cross-compile, so this repeats its command with another compiler.
# usage: build_extension OUTPUT SITE_PACKAGES COMPILER ARGUMENTS...
build_extension() {
    [[ -f $1 && -z $(find csrc -newer "$1") ]] ||
        "$3" -std=c11 -O3 -Wall -Wextra -Werror -fvisibility=hidden -shared -o "$1" \
            -Icsrc -isystem "$2/numpy/_core/include" csrc/*/*.c "${@:4}"
}
