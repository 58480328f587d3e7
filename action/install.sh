#!/usr/bin/env bash
# Installs the truepass that came with the action, as locked, apart from the project's packages.
set -euo pipefail
cd "$GITHUB_ACTION_PATH"
# shellcheck source=scripts/environment.sh
. scripts/environment.sh
# uv would reuse an earlier build from this path for as long as pyproject.toml is unchanged.
INSTALL_INTO="$RUNNER_TEMP/truepass-tool" sync_environment --no-dev --no-editable --reinstall-package truepass
# With a receipt, truepass looks for the project's interpreter instead of using this one.
touch "$RUNNER_TEMP/truepass-tool/uv-receipt.toml"

# Ubuntu 24.04 refuses the user namespaces that the full sandbox is made of. A hosted runner is
# thrown away after the job; a self-hosted one is its owner's to change.
restriction=kernel.apparmor_restrict_unprivileged_userns
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(sysctl -n $restriction 2>/dev/null)" = 1 ]; then
    sudo -n sysctl -q -w $restriction=0 || echo "warning: $restriction could not be turned off"
fi
