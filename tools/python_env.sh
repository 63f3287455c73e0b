#!/bin/sh
# Makes the virtual environment in which the Python package is built, tested and linted. It starts from the PyTorch of
# install_test_tools.sh if that is there, and else from python3 with the packages that that has.
#
#   python_env.sh FOLDER
set -eu

packages="nanobind==3.1.0 pytest==9.2.0 pytest-xdist==3.9.0 numpy jax"
python=${XDG_CACHE_HOME:-$HOME/.cache}/twinproof/tools/pytorch/bin/python
[ -x "$python" ] || python=$(command -v python3)

[ "$(cat "$1/installed" 2>/dev/null)" != "$python $packages" ] || exit 0
"$python" -m venv --clear --system-site-packages "$1"
# shellcheck disable=SC2086 # a list of words
"$1/bin/python" -m pip install --quiet $packages
echo "$python $packages" >"$1/installed"
