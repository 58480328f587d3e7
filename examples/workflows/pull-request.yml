# Audits each pull request, and mutates the lines that it changed.
# The repository variables TRUEPASS_REPOSITORY and TRUEPASS_REF name the truepass to use.
name: tests mean something
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
permissions:
  contents: read

jobs:
  truepass:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          path: project
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TRUEPASS_REPOSITORY }}
          ref: ${{ vars.TRUEPASS_REF }}
          path: truepass
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install pytest --editable ./project
      - id: truepass
        uses: ./truepass
        with:
          working-directory: project
          refactor: ${{ contains(github.event.pull_request.labels.*.name, 'refactor') }}
          fail-under: 80
      - if: always() && steps.truepass.outputs.reports
        uses: actions/upload-artifact@v4
        with:
          name: truepass
          path: ${{ steps.truepass.outputs.reports }}
