# The property tests with fresh seeds. What this finds is a new fault, and not one of the latest change,
# so it runs apart from the checks of a push. A failure prints the example and how to draw it again.
name: Search

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  properties:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install "uv<1"
      - run: for round in 1 2 3 4 5; do uv run pytest -n auto -m hypothesis --hypothesis-profile fresh; done
