name: specloom
description: Check OpenSpec specs and decision records, or run any specloom workflow, with annotations and a job summary
branding: { icon: check-square, color: purple }

inputs:
  workflow:
    description: The workflow to run
    default: check
  args:
    description: More inputs and flags for `specloom run`, one to a line
    default: ""
  since:
    description: Compare with the merge base of this branch or commit. It needs a checkout with `fetch-depth` 0
    default: ""
  new:
    description: Set to `true` to fail only on findings that the merge base of `since` does not have
    default: "false"
  impact:
    description: With `since` and the workflow `check`, add what the branch touches to the job's summary. Set to `false` to leave that out
    default: "true"
  directory:
    description: The project's root
    default: .

runs:
  using: composite
  steps:
    - id: source
      name: Find specloom
      shell: bash
      run: |
        if ! command -v specloom >/dev/null; then
          hash=$("$GITHUB_ACTION_PATH/scripts/source-hash")
          echo "hash=$hash" >>"$GITHUB_OUTPUT"
          echo "$RUNNER_TEMP/specloom/bin" >>"$GITHUB_PATH"
        fi

    - id: cache
      if: steps.source.outputs.hash
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/specloom
        key: specloom-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}

    - name: Download or build specloom
      if: steps.source.outputs.hash && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/obtain" "$RUNNER_TEMP/specloom"'

    # Saved here, as a job that fails on findings saves nothing at its end.
    - if: steps.source.outputs.hash && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/specloom
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Sum up the impact
      if: inputs.since != '' && inputs.workflow == 'check' && inputs.impact == 'true'
      shell: bash
      env:
        SINCE: ${{ inputs.since }}
        DIRECTORY: ${{ inputs.directory }}
      # A dry run, as the project may have a workflow of its own with this name.
      run: |
        specloom -C "$DIRECTORY" --quiet run impact --since "$SINCE" --dry-run --format markdown >>"$GITHUB_STEP_SUMMARY" ||
          echo "::warning::the impact could not be worked out"

    - name: Run specloom
      shell: bash
      # Through the environment, so that no input is read as shell code.
      env:
        WORKFLOW: ${{ inputs.workflow }}
        ARGS: ${{ inputs.args }}
        SINCE: ${{ inputs.since }}
        NEW: ${{ inputs.new }}
        DIRECTORY: ${{ inputs.directory }}
      run: |
        words=(-C "$DIRECTORY" run "$WORKFLOW" --format github)
        [[ -z $SINCE ]] || words+=(--since "$SINCE")
        if [[ $NEW == true && -z $SINCE ]]; then
          echo "::error::\`new\` needs \`since\`, or the commit would be compared with itself and pass"
          exit 2
        fi
        [[ $NEW != true ]] || words+=(--new)
        while read -r word; do
          [[ -z $word ]] || words+=("$word")
        done <<<"$ARGS"
        specloom "${words[@]}"
