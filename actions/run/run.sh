#!/usr/bin/env bash
# Otherwise bash would carry on after an interrupt that came while cargo was building tflatch.
trap 'exit 130' INT
# shellcheck source=actions/prepare.sh
source "$GITHUB_ACTION_PATH/../prepare.sh"

split_words "$FLAGS -- $COMMAND"
# main.mjs passes a cancelled job's signal only to this process.
exec tflatch run "${words[@]}"
