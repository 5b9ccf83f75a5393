name: digline
on: pull_request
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
      - run: >
          pytest --digline-ci --digline-base="origin/$GITHUB_BASE_REF"
          --digline-markdown="$GITHUB_STEP_SUMMARY" --digline-html=digline.html
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY || 'none' }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: digline
          path: |
            digline.html
            **/.digline/*/runs/
          include-hidden-files: true
          retention-days: 3
