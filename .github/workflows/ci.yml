name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24]
        part: [lint, unit, slow, mutants, package, servers]
        # The model does not depend on Node, and the versions part installs each Node that it tests.
        include:
          - { node: 20, part: model }
          - { node: 20, part: versions }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0 # The tests build version 0.3 from the history.
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
          cache-dependency-path: '**/package-lock.json'
      - uses: mamba-org/setup-micromamba@v2
        if: contains(fromJSON('["package", "servers", "versions"]'), matrix.part)
        with:
          init-shell: none
      - run: .ci/run ${{ matrix.part }}
