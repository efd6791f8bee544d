#!/usr/bin/env bash
# Installs trainlint into .venv, builds trainlint.vsix, and checks the examples.
set -euo pipefail
cd "$(dirname "$0")"
. tools/common.sh

step "Installing trainlint into .venv"
install_package .

step "Building the extension"
build_extension

step "trainlint check examples"
# The examples are meant to have findings, which is status 1.
trainlint check examples || [ $? -eq 1 ]

step "Ready"
cat <<END
Install the extension:    code --install-extension '$PWD/trainlint.vsix'
  or, in VS Code (over Remote-SSH too), run "Extensions: Install from VSIX...".
  For a remote machine of another platform, build with --target; for instance:
                          '$PWD/.venv/bin/python' '$PWD/tools/build_extension.py' --target linux-x64
Then open examples/train.py or examples/train.log.
On the command line:      '$PWD/.venv/bin/trainlint' check PATH
END
