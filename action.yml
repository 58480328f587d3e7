name: truepass
description: Say which parts of a pull request its tests prove, in one comment.

inputs:
  working-directory:
    description: The project's folder.
    default: .
  base:
    description: The branch that the change will merge into. By default it is found.
    default: ""
  python:
    description: The interpreter that runs the tests. By default it is found.
    default: ""
  allow-host:
    description: Service containers and other servers that the tests may reach, as HOST:PORT.
    default: ""
  allow-env:
    description: The names of the environment variables that the tests get, or patterns of them.
    default: ""
  allow-read:
    description: Paths that the tests may read, such as .env, one on a line.
    default: ""
  budget:
    description: The most time for undoing and breaking the change, such as 10m.
    default: ""
  token:
    description: Fetches the base, reads reviews and writes the comment. The tests never get it.
    default: ${{ github.token }}
  comment:
    description: Keep one comment on the pull request.
    default: "true"
  all:
    description: Run every test on the base too, not only those that need it.
    default: "false"
  refactor:
    description: Ask that no test tells the versions apart.
    default: "false"
  allow-empty:
    description: On a commit that the base already has, run the tests and do not refuse.
    default: "false"
  accept-weakened:
    description: Accept the weakened tests, whatever the reviews say. Never set it from the change.
    default: "false"
  mutate:
    description: Also mutate the changed lines, and list every survivor. Off unless fail-under is set.
    default: ""
  fail-under:
    description: The least mutation score that passes. Without it any survivor fails mutate.
    default: ""

outputs:
  verdict:
    description: pass, fail, inconclusive or error.
    value: ${{ steps.judge.outputs.verdict }}
  reports:
    description: The folder of HTML, JUnit and SARIF reports, and of the sealed runs.
    value: ${{ steps.judge.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Install truepass
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
    - name: Judge the change
      id: judge
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # As variables, so that no input is ever read as shell code.
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_ALLOW_HOST: ${{ inputs.allow-host }}
        INPUT_ALLOW_ENV: ${{ inputs.allow-env }}
        INPUT_ALLOW_READ: ${{ inputs.allow-read }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_ALL: ${{ inputs.all }}
        INPUT_REFACTOR: ${{ inputs.refactor }}
        INPUT_ALLOW_EMPTY: ${{ inputs.allow-empty }}
        INPUT_ACCEPT_WEAKENED: ${{ inputs.accept-weakened }}
        INPUT_MUTATE: ${{ inputs.mutate }}
        INPUT_FAIL_UNDER: ${{ inputs.fail-under }}
        # Only Linux has the sandbox that keeps it from the tests.
        TRUEPASS_FORGE_TOKEN: ${{ runner.os == 'Linux' && inputs.token || '' }}
      run: '"$GITHUB_ACTION_PATH/action/judge.sh"'
