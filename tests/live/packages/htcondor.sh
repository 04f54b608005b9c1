#!/bin/sh
# Debian 12 has no package of HTCondor, so unpack those of newer releases.
set -eu

unpack=$(dirname "$0")/../unpack
"$unpack" /opt/gridce-test-htcondor-23 trixie condor
"$unpack" /opt/gridce-test-htcondor-25 forky condor
