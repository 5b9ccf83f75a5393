name: digline
on:
  pull_request:
  push:
    branches: [main] # pull requests start from this branch's recordings
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for --digline-base
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt # however you install your project and digline
      # Recordings are case data, and a fork's pull request can read this cache. So it suits
      # answers that are in the repository anyway. With answers at a URL, remove both cache steps.
      - uses: actions/cache/restore@v5
        with:
          path: "**/.digline/*/recordings"
          key: digline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: digline-
      - run: >
          pytest --digline-ci ${GITHUB_BASE_REF:+--digline-base="origin/$GITHUB_BASE_REF"}
          --digline-markdown="$GITHUB_STEP_SUMMARY" --digline-html=digline.html
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY || 'none' }}
      - run: digline prune --keep 1 # keeps the cache from growing with each merge
        if: ${{ github.event_name == 'push' }}
      - uses: actions/cache/save@v5
        if: ${{ always() }}
        with:
          path: "**/.digline/*/recordings"
          key: digline-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: digline
          path: |
            digline.html
            **/.digline/*/runs/
            **/.digline/*/recordings/
          include-hidden-files: true
          retention-days: 3
