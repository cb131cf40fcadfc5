name: memwatchd check
description: Annotate what a pull request newly gets wrong in a coding agent's Markdown memory.

inputs:
  since:
    description: Report only what is new since this commit. If it is empty, report everything.
    default: ${{ github.event.pull_request.base.sha }}
  path:
    description: The project's folder in the checkout.
    default: .

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false

    # With -I, Python imports nothing from the checkout, which is the pull request's.
    - name: Install memwatchd
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/memwatchd"
        scripts=$RUNNER_TEMP/memwatchd/bin
        [ -d "$scripts" ] || scripts=$RUNNER_TEMP/memwatchd/Scripts
        "$scripts/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python=$scripts/python" >>"$GITHUB_OUTPUT"

    - name: Check the memory
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        SINCE: ${{ inputs.since }}
        PROJECT: ${{ inputs.path }}
        MEMWATCHD_HOME: ${{ runner.temp }}/memwatchd-state
      run: |
        "$PYTHON" -I -X utf8 -m memwatchd check --format github ${SINCE:+"--since=$SINCE"} -- "$PROJECT"
