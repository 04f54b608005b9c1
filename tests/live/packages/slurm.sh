#!/bin/bash
# Unpack the Slurms that are newer than Debian 12's 22.05.
set -eu

unpack() {
    local prefix=/opt/gridce-test-slurm-$1 file
    "$(dirname "$0")/../unpack" "$prefix" "$2" slurmctld slurmd slurm-client slurmdbd \
        slurm-wlm-basic-plugins slurm-wlm-mysql-plugin
    # With libmariadb3 11.8.9, every query of slurmdbd's fails. That of the installed server works.
    rm -f "$prefix"/root/usr/lib/*/libmariadb.so.*
    # A daemon knows what it is by its name.
    for file in "$prefix"/root/usr/sbin/*-wlm; do
        [ ! -e "$file" ] || mv "$file" "${file%-wlm}"
    done
}

unpack 26.05 forky
[ "${MATRIX:-0}" != 1 ] || unpack 24.11 trixie
