# What setup.sh and test.sh share. Sourced from the repository's root.

export PATH="$PWD/.venv/bin:$PWD/.tools/node/bin:$PATH"
export PIP_DISABLE_PIP_VERSION_CHECK=1

step() { printf '\n== %s\n' "$*"; }
fail() { printf '%s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# conda_install NAME SPEC: a program from conda-forge, into .tools/NAME.
conda_install() {
    local tool
    for tool in micromamba mamba conda; do
        if have "$tool"; then
            "$tool" create --yes --quiet --prefix "$PWD/.tools/$1" --override-channels --channel conda-forge "$2" ||
                fail "$tool could not install $2."
            return
        fi
    done
    fail "Install $2, or else micromamba or conda so that this script can, and run it again."
}

is_new_python() { "$1" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

make_venv() {
    local python
    for python in ${PYTHON:-} python3 python3.11 python3.12 python3.13 python3.14 python; do
        if is_new_python "$python"; then
            "$python" -m venv --clear .venv
            return
        fi
    done
    conda_install python 'python=3.12'
    .tools/python/bin/python -m venv --clear .venv
}

# install_package SPEC: trainlint, editable, into .venv.
install_package() {
    is_new_python .venv/bin/python || make_venv
    .venv/bin/python -m pip install --quiet --editable "$1"
}

build_extension() {
    node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(+(a * 100 + b < 2019))' \
        2>/dev/null || conda_install node 'nodejs>=22'
    hash -r
    (cd client-vscode && npm ci --no-audit --no-fund --ignore-scripts --loglevel=error)
    .venv/bin/python tools/build_extension.py
}
