name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Prepare for the network, full-disk and panel tests
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq strace xvfb xdotool trayer
          # Ubuntu's default keeps an ordinary user from making the namespaces that these tests run in.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: python -m pip install "uv<1"
      - run: uv sync --extra multilingual --extra panel --python ${{ matrix.python }} --python-preference only-system
      - run: uv sync --all-extras --python ${{ matrix.python }} --python-preference only-system
        if: runner.os == 'Linux'
      - run: uv run pytest -n auto

  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install "uv<1"
      - run: uv run ruff check && uv run ruff format --check
      - run: for platform in linux darwin win32; do uv run mypy --platform "$platform"; done
      - run: uv run python scripts/check_wheels.py
