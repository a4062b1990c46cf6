# The tests marked `portable`, on the systems that .ci/run can only imitate or not run at all.
name: Windows and macOS
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  portable:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install the project and the Copilot runtime
        run: |
          python -m pip install --quiet --editable '.[test]'
          mkdir -p .venv/peers
          cp tests/package.json .venv/peers
          cd .venv/peers
          npm install --no-audit --no-fund --no-package-lock --ignore-scripts
      - name: Test
        run: grep -rl --include='test_*.py' mark.portable tests | xargs python -m pytest --quiet -m portable
