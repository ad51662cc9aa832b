name: lhmc connect
description: >-
  Install lhmc with the cloud SDKs, let git reach the state branch, and put the job's OIDC token
  in the file that ALIBABA_CLOUD_OIDC_TOKEN_FILE names.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
      with:
        python-version: "3.12"
    - name: Install lhmc
      shell: bash
      run: |
        if [ -d "$LHMC_SOURCE" ]; then wanted="${LHMC_SOURCE}[all]"; else wanted="lhmc[all] @ $LHMC_SOURCE"; fi
        python -m pip install --quiet "$wanted"
    - name: Connect
      shell: bash
      run: |
        git config credential.helper '!gh auth git-credential'
        if [ -n "$ALIBABA_CLOUD_ROLE_ARN" ]; then
          umask 077
          curl --silent --show-error --fail --header "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" \
            "$ACTIONS_ID_TOKEN_REQUEST_URL&audience=sts.aliyuncs.com" | jq --join-output .value > "$ALIBABA_CLOUD_OIDC_TOKEN_FILE"
        fi
