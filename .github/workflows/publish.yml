name: Publish

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 1 * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      MARROWBOOK_DATA: ${{ github.workspace }}/../data
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make .venv/installed
      - run: .venv/bin/marrowbook fetch pbc
      - run: .venv/bin/marrowbook build --data pbc
      - run: .venv/bin/pytest tests/site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: _build/html
      - id: colab
        uses: actions/upload-artifact@v4
        with:
          name: colab
          path: _build/html/colab
          if-no-files-found: ignore
    outputs:
      colab: ${{ steps.colab.outputs.artifact-id }}

  deploy:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4

  # Colab opens notebooks only from a branch. This one holds nothing else, and is replaced whole.
  colab:
    needs: build
    if: needs.build.outputs.colab != ''
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: colab
          path: ${{ runner.temp }}/colab
      - run: pipx run ghp-import --no-history --push --branch colab "$RUNNER_TEMP/colab"
