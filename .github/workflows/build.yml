name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # A Linux bundle runs only where glibc is as new as it was for the build.
        system: [ubuntu-22.04, windows-2025, macos-15]
        # The CUDA builds are several GB, so only a release or a request makes them.
        torch: ${{ fromJSON((github.ref_type == 'tag' || github.event_name == 'workflow_dispatch') && '["cpu", "cu132"]' || '["cpu"]') }}
        exclude:
          - { system: macos-15, torch: cu132 }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/${{ matrix.torch }}
      PIP_NO_CACHE_DIR: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version

      - name: Make room for CUDA
        if: runner.os == 'Linux' && matrix.torch != 'cpu'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet

      - name: Lint, test, build and smoke-test
        if: runner.os == 'Linux'
        run: bash .ci/run

      - name: Test
        if: runner.os != 'Linux'
        run: python run.py test

      - name: Build and smoke-test
        if: runner.os != 'Linux' && !cancelled()
        run: python run.py build

      - name: Package
        run: python run.py package

      - name: Prove it in a minimal Debian
        if: runner.os == 'Linux' && matrix.torch == 'cpu'
        run: |
          sudo apt-get install -y -qq --no-install-recommends debootstrap
          sudo env "PATH=$PATH" bash resources/packaging/prove-in-debian.sh

      - name: Install it, and smoke-test what was installed
        if: runner.os == 'Windows' && matrix.torch == 'cpu'
        shell: pwsh
        run: |
          $setup = (Get-Item dist/release/*.exe).FullName
          Start-Process $setup -ArgumentList /VERYSILENT, /SUPPRESSMSGBOXES -Wait
          $env:UNDERSTUDY_BUNDLE = "$env:LOCALAPPDATA\Programs\Understudy"
          python run.py test tests/bundle

      - uses: actions/upload-artifact@v4
        with:
          name: understudy-${{ runner.os }}-${{ matrix.torch }}
          path: dist/release/
          if-no-files-found: error
          compression-level: 0
          retention-days: 14
