name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Everything, including systemd, Wine and the linters.
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo env "PATH=$PATH" CI=true bash .ci/run

  native:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      MEMWATCHD_TEST_DISPOSABLE: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv run --locked --python 3.13 pytest --slow

  stress:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, options: --kill --seconds 60 }
          - { os: macos-latest, options: "--pause 2 --seconds 120 --kinds append,held_append,repeat" }
          - { os: windows-latest, options: --pause 2 --seconds 120 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv run --locked --python 3.11 python tests/benchmarks/stress.py ${{ matrix.options }}
