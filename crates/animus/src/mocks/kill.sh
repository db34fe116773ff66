#!/bin/sh
# Stands in for the `kill` program, which providers run to cancel. That of procps-ng 4.0.2 keeps
# only the first digit of `-PID`, and so can signal every process of the user. The shell's own
# reads it whole.

signal=TERM
case $1 in
  -s | -n | --signal) signal=$2 && shift 2 ;;
  --) ;;
  -*) signal=${1#-} && shift ;;
esac
[ "$1" != -- ] || shift

status=0
for target; do
  case ${target#-} in
    '' | *[!0-9]* | 0* | 1) echo "kill: refusing to signal $target" >&2 && status=1 ;;
    *) kill -s "${signal#SIG}" -- "$target" || status=1 ;;
  esac
done
exit "$status"
