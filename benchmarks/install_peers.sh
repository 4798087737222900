#!/usr/bin/env bash
# Installs the programs that gdm is timed against, apart from its own environment.
set -euo pipefail
cd "$(dirname "$0")/.."
packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

# These run beside gdm, in an environment that sees the project's.
.venv/bin/python -m venv .tools/peers
echo "import site; site.addsitedir('$(packages .venv)')" >"$(packages .tools/peers)/project.pth"
.tools/peers/bin/python -m pip install --quiet spams-bin scikit-bio dictlearn sporco alphacsc

# The first paper's own code is under the GPL and needs old libraries. It is only ever run.
python3.11 -m venv .tools/mdla
.tools/mdla/bin/python -m pip install --quiet mdla==1.0.2 numpy==1.23.5 'scikit-learn<1.4' \
  'scipy<1.12' 'matplotlib<3.9' cvxopt
