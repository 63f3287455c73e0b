# Compares a pull request with main on a GPU of your own. Copy this to .github/workflows/, and put your build
# command in the place of `make`. The runner needs the label `gpu`, and twinproof on its PATH. If people use its
# card too, give it their TWINPROOF_LOCK_DIR.
#
# A self-hosted runner runs whatever it is sent, and a fork's pull request can rewrite this file. So in a public
# repository, also require approval for the workflows of all outside contributors, and approve none that changes
# .github/.
name: twinproof

on:
  pull_request:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: twinproof-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  BACKEND: cuda

jobs:
  compare:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    steps:
      - name: Check out the pull request, merged into main
        uses: actions/checkout@v6
        with:
          path: change
          fetch-depth: 2
          persist-credentials: false

      # The event's base.sha can be older, and the pull request would then be blamed for what main did since.
      - name: Find what it was merged into
        id: base
        run: |
          sha=$(git -C change rev-parse --verify HEAD^1)
          echo "sha=$sha" >> "$GITHUB_OUTPUT"

      - name: Check out main
        uses: actions/checkout@v6
        with:
          ref: ${{ steps.base.outputs.sha }}
          path: main
          persist-credentials: false

      - name: Build both
        run: |
          make -C main
          make -C change

      # RUNNER_TEMP is emptied for each job, so no earlier result can be taken for this one's.
      - name: Record main
        continue-on-error: true # the pull request may be what mends it
        run: |
          twinproof run main/twinproof.toml --backend "$BACKEND" --no-skips \
            --no-timing --out "$RUNNER_TEMP/baseline"

      - name: Judge the pull request
        run: |
          twinproof run change/twinproof.toml --backend "$BACKEND" --no-skips \
            --baseline "$RUNNER_TEMP/baseline" --other-build main/build --out "$RUNNER_TEMP/results"

      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: |
          if [ -f "$RUNNER_TEMP/results/summary.md" ]; then
            cat "$RUNNER_TEMP/results/summary.md" >> "$GITHUB_STEP_SUMMARY"
          fi

      - name: Keep the reports, logs and outputs
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: twinproof-results-${{ github.run_attempt }}
          path: ${{ runner.temp }}/results
          retention-days: 14

  # GitHub counts a skipped job as a passed check. Require this one too, so that a fork's change cannot pass untried.
  refuse-forks:
    if: github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-latest
    permissions: {}
    steps:
      - name: Say what to do
        run: |
          echo "::error::Code from a fork does not run on the GPU. Review it, and push it to a branch of this repository."
          exit 1
