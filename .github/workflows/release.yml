# Builds the wheels, the plain programs and the source distribution. For a tag it attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, options: --zig --compatibility manylinux2014}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, options: --zig --compatibility manylinux2014}
          - {runner: macos-26, target: aarch64-apple-darwin, options: ""}
          # It is cross-compiled, and tried under Rosetta.
          - {runner: macos-26, target: x86_64-apple-darwin, options: ""}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - name: Install the tools
        run: |
          rustup toolchain install 1.95.0 --profile minimal --target "$TARGET"
          rustup default 1.95.0
          pip install 'maturin[zig]'
      - name: Build the wheel
        run: maturin build --release --target "$TARGET" --out dist ${{ matrix.options }}
      - name: Take the plain program out of it
        run: |
          unzip -j dist/*.whl '*.data/scripts/respline'
          chmod +x respline
          tar -czf "dist/respline-$TARGET.tar.gz" respline LICENSE stages/data/assets/NOTICE.md
      - name: Make a figure with it
        run: |
          mkdir trial && cd trial
          ../respline init --paper
          ../respline verify --recompute design
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.target }}", path: dist}

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run maturin sdist --out dist
      - uses: actions/upload-artifact@v4
        with: {name: source, path: dist}

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [wheels, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {path: dist, merge-multiple: true}
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft dist/*
        env:
          GH_TOKEN: ${{ github.token }}
