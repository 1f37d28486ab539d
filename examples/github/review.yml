name: Review
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  # A fork's pull request gets no secrets, so the job fails: a skipped one would count as passed.
  review:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash # With pipefail, so that a failed `git diff` fails the step.
    steps:
      # Outside the checkout, the change can't bring its own .env or panel file.
      - uses: actions/checkout@v4
        with:
          path: change
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$MOOT_PACKAGE"
        env:
          MOOT_PACKAGE: ${{ vars.MOOT_PACKAGE }}
      - name: Review
        run: >
          git -C change diff -U20 "origin/$GITHUB_BASE_REF...HEAD"
          | moot ask "Merge this?" --attach - --panel review --run-id review
          --option Merge --option "Request changes" --require Merge
        env:
          GOOGLE_API_KEY: ${{ secrets.GOOGLE_API_KEY }}
      - name: Post the record
        if: ${{ !cancelled() }}
        run: |
          moot show review --markdown > record.md
          cat record.md >> "$GITHUB_STEP_SUMMARY"
          head -c 60000 record.md | gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file -
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
