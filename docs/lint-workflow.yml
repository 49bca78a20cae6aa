# Save this as .github/workflows/networks.yml.
name: networks
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # This file names your copy of cnncalc: a wheel, a folder or a Git URL.
      - run: pip install -r requirements-dev.txt
      - run: cnncalc lint --strict --format github
