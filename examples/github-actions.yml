# Works at a goal, and opens a pull request if the goal is verified.
#
# Save it in .github/workflows/. It needs the secret DEEPSEEK_API_KEY, the variable LONGHORIZON_GIT
# with the URL of Longhorizon's repository, and the setting that lets Actions create pull requests.
name: Longhorizon
on:
  workflow_dispatch:
    inputs:
      goal:
        description: What is wanted
        required: true
permissions:
  contents: write
  pull-requests: write
jobs:
  work:
    runs-on: ubuntu-latest
    env:
      BRANCH: longhorizon/${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false # The agent gets no token.
      - name: Install lh
        env:
          SOURCE: ${{ vars.LONGHORIZON_GIT }}
        run: cargo install --locked --git "$SOURCE" lh-cli
      - name: Work
        env:
          GOAL: ${{ inputs.goal }}
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        run: |
          git config --global user.name 'github-actions[bot]'
          git config --global user.email '41898282+github-actions[bot]@users.noreply.github.com'
          printf '%s\n' "$GOAL" > "$RUNNER_TEMP/goal"
          lh run "@$RUNNER_TEMP/goal" --agent deepseek:deepseek-v4-pro --max-time 5h \
            --branch "$BRANCH" --setup 'npm ci' --check 'npm test'
          lh export --pr > "$RUNNER_TEMP/description.md"
      - name: Open the pull request
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        # From a new clone, since the agent could write to the first one's hooks and config.
        run: |
          git clone --bare "$GITHUB_WORKSPACE" clone
          gh auth setup-git
          git -C clone push "$GITHUB_SERVER_URL/$GH_REPO" "$BRANCH"
          gh pr create --base "$GITHUB_REF_NAME" --head "$BRANCH" \
            --title "$(head -n 1 goal | cut -c -200)" --body-file description.md
