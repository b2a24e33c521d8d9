# Builds and tests the wheels. For a tag, it attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:12
      options: --privileged # tools/wheel/test-old-linux mounts /proc in its root
    steps:
      - name: Install Debian's packages
        run: |
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends \
            build-essential ca-certificates curl debootstrap git qemu-user
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: tools/build-wheel aarch64
      - run: tools/wheel/test-pythons tests
      - run: tools/wheel/test-old-linux
      - run: tools/wheel/test-emulated
      - run: tools/build-media-wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: wheels
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheels
      - run: gh release create "$GITHUB_REF_NAME" ./* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
