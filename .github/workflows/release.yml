# A tag such as v0.1.0 builds a binary for each platform and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2022, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      BINARY: target/${{ matrix.target }}/release/mcp-usage${{ matrix.suffix }}
      NAME: mcp-usage-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked --target ${{ matrix.target }}
      - name: Run the binary on the demo
        run: |
          test "$("$BINARY" --version)" = "mcp-usage ${GITHUB_REF_NAME#v}"
          "$BINARY" report --root fixtures/demo/.claude/projects --period all
      - name: Pack it with its man pages and completions
        run: |
          mkdir -p "$NAME/completions" dist
          cp "$BINARY" README.md CHANGELOG.md LICENSE "$NAME"
          "$BINARY" man "$NAME/man"
          for shell in bash fish powershell zsh; do
            "$BINARY" completions $shell > "$NAME/completions/mcp-usage.$shell"
          done
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$NAME.zip" "$NAME"
          else
            tar czf "dist/$NAME.tar.gz" "$NAME"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum mcp-usage-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." mcp-usage-* SHA256SUMS
