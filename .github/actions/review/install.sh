#!/usr/bin/env bash
# Installs this clone of the project into ./venv, and the Copilot runtime as ./runtime, both at tested versions.
# The recipes of every forge run it, in an empty folder, so that nothing in the reviewed checkout configures an installer.
set -euo pipefail
project=$(cd "$(dirname "$0")/../../.." && pwd)
# This package holds a Copilot runtime that the project's tests run on.
RUNTIME_PACKAGE_VERSION=1.0.15

# A job may point these at its checkout, and pip starts further Pythons that -I does not reach.
unset PYTHONPATH PYTHONHOME NODE_OPTIONS NODE_PATH
if ! python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11, 5))'; then
    echo "python3 must be 3.11.5 or newer. In a workflow, run actions/setup-python first." >&2
    exit 1
fi
python3 -I -m venv venv
venv/bin/python -I -m pip install --quiet --disable-pip-version-check --constraint "$project/constraints.txt" "$project"

platform=$(node --print 'process.platform + "-" + process.arch')
package="@github/copilot-sdk-$platform"
npm install --prefix "$PWD" --ignore-scripts --no-audit --no-fund "$package@$RUNTIME_PACKAGE_VERSION"
ln -s "$PWD/node_modules/$package/prebuilds/$platform/copilot-runtime" runtime
