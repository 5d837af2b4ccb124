# A tag such as v1.2.3 builds, checks and publishes the packages. Started by hand on a branch, it
# only builds and checks them. docs/releasing.md has what must be set up first.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-26, macos-26-intel, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.os }}
    steps:
      - name: Check out the same bytes on Windows
        run: git config --global core.autocrlf false && git config --global core.symlinks true
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - name: Hold Cargo.toml to the repository and the tag
        run: |
          require() { grep -qxF "$1" Cargo.toml || { echo "::error::Cargo.toml needs the line $1"; exit 1; }; }
          require "repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\""
          [ "$GITHUB_REF_TYPE" != tag ] || require "version = \"${GITHUB_REF_NAME#v}\""
      - uses: actions/setup-node@v7
        with: { node-version: 24 }
      - uses: actions/setup-python@v7
        with: { python-version: "3.14" }
      - run: pip install --constraint tests/interop/requirements.txt uv
      - run: uv run packaging/build.py
      - run: uv run packaging/check.py target/dist
      - name: Keep one copy of the npm launcher
        if: matrix.os != 'ubuntu-24.04'
        run: rm target/dist/npm/mcp-usage-[0-9]*.tgz
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.os }}
          path: target/dist

  # Its archives must be there before the crate is, or `cargo binstall` would compile.
  github:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions: { attestations: write, contents: write, id-token: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { merge-multiple: true }
      - uses: actions/attest@v4
        with: { subject-path: archives/* }
      - working-directory: archives
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum mcp-usage-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." mcp-usage-* SHA256SUMS

  # Each registry's job passes over what is already published, so it can be run again.
  pypi:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions: { id-token: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { merge-multiple: true }
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { packages-dir: pypi, skip-existing: true }

  npm:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions: { id-token: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { merge-multiple: true }
      - uses: actions/setup-node@v7
        with: { node-version: 24 }
      - name: Publish the binaries, and then the launcher
        run: |
          for file in ./npm/mcp-usage-[a-z]*.tgz ./npm/mcp-usage-[0-9]*.tgz; do
            package=$(tar -xOf "$file" package/package.json | jq -r '.name + "@" + .version')
            [ -n "$(npm view "$package" version 2>/dev/null)" ] || npm publish --access public "$file"
          done

  crates:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions: { contents: read, id-token: write }
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - id: auth
        uses: rust-lang/crates-io-auth-action@v1
      - env:
          CARGO_REGISTRY_TOKEN: ${{ steps.auth.outputs.token }}
        run: cargo info --registry crates-io "mcp-usage@${GITHUB_REF_NAME#v}" || cargo publish --locked
