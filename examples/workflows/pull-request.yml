# Audits each pull request, in place of the test step. Replace OWNER/truepass@COMMIT with your copy.
name: truepass
on:
  pull_request:
    # A reviewer's label runs it again.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: truepass-${{ github.ref }}
  cancel-in-progress: true

jobs:
  truepass:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # Or the next steps, which run the change's own build, could read the token.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install pytest --editable .
      - id: truepass
        uses: OWNER/truepass@COMMIT
      - if: always() && steps.truepass.outputs.reports
        uses: actions/upload-artifact@v4
        with:
          name: truepass
          path: ${{ steps.truepass.outputs.reports }}
