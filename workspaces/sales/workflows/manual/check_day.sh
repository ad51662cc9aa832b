#!/bin/bash
set -eu
day=$(date -d "$1" +%F)
if [[ ! "${day}" < "$(date +%F)" ]]; then
  echo "${day} is not over yet" >&2
  exit 1
fi
