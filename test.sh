#!/usr/bin/env bash
# Installs what the tests need, then runs the linters, the type checkers and every test.
# With --quick it leaves out what needs a browser, a run of PyTorch or Paddle, or a build.
set -euo pipefail
cd "$(dirname "$0")"
. tools/common.sh

install_browser() {
    local browser sudo=
    for browser in ${CHROMIUM:-} chromium chromium-browser google-chrome; do
        if have "$browser"; then
            CHROMIUM=$(command -v "$browser")
            return
        fi
    done
    have apt-get || fail "Install Chromium or Chrome, or give its path in CHROMIUM, and run this again."
    [ "$(id -u)" -eq 0 ] || sudo=sudo
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes chromium >/dev/null
    CHROMIUM=$(command -v chromium)
}

failed=()
run() {
    step "$*"
    "$@" || failed+=("$*")
}
run_linters() {
    run ruff check
    run ruff format --check
    run mypy
}
finish() {
    [ ${#failed[@]} -eq 0 ] || fail "$(printf 'Failed: %s\n' "${failed[@]}")"
    exit
}

case "${1:-}" in
    "") ;;
    --quick)
        [ -x .venv/bin/pytest ] || install_package '.[test]'
        run_linters
        run pytest --quiet --numprocesses auto -m "not framework" --ignore tests/packaging --ignore tests/lsp/test_neovim.py
        finish
        ;;
    *) fail "Usage: ./test.sh [--quick]" ;;
esac

step "Installing trainlint, the test tools, PyTorch and Paddle into .venv"
install_package '.[test]'

step "Installing the editors and the browser that drives VS Code"
have code-server || [ -x .tools/code-server/bin/code-server ] || conda_install code-server code-server
CODE_SERVER=$(command -v code-server || echo "$PWD/.tools/code-server/bin/code-server")
[ -x .tools/nvim/bin/nvim ] || conda_install nvim 'nvim>=0.11'
install_browser
export CODE_SERVER CHROMIUM

step "Building the extension, with its own Python and without"
build_extension
.venv/bin/python tools/build_extension.py --target universal

run_linters
run npm --prefix client-vscode run --silent lint
run npm --prefix client-vscode run --silent typecheck
run npm --prefix client-vscode test
run pytest --quiet --numprocesses auto
finish
