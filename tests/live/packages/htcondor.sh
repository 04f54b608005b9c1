#!/bin/bash
# Unpack HTCondor for the live tests. Debian 12 has no package of it, so this takes Debian 13's,
# with its libraries, from the mirror that apt already uses. The system's apt state is untouched.
set -eu

prefix=/opt/gridce-test-htcondor
[ ! -e $prefix/ready ] || exit 0
[ "$(dpkg --print-architecture)" = amd64 ] || exit 0

apt=$prefix/apt root=$prefix/root
lib=$root/usr/lib/x86_64-linux-gnu
loader=$lib/ld-linux-x86-64.so.2

download() {
    local mirror options
    mkdir -p $apt/{lists/partial,cache/archives/partial,empty}
    : >$apt/status
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >$apt/list
    options=(-qq -o "Dir::Etc::SourceList=$apt/list" -o "Dir::Etc::SourceParts=$apt/empty"
        -o "Dir::State::Lists=$apt/lists" -o "Dir::State::status=$apt/status"
        -o "Dir::State::extended_states=$apt/extended" -o "Dir::Cache=$apt/cache")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" --download-only --no-install-recommends install condor patchelf
}

patchelf() { $loader --library-path $lib $root/usr/bin/patchelf "$@"; }

use_unpacked_libraries() {
    # This fails for anything but a dynamically linked program or library.
    [ -f "$1" ] && [ ! -L "$1" ] && patchelf --print-rpath "$1" >/dev/null 2>&1 || return 0
    patchelf --force-rpath --set-rpath "$lib:$root/usr/lib:$root/usr/lib/condor" "$1"
    if patchelf --print-interpreter "$1" >/dev/null 2>&1; then
        patchelf --set-interpreter $loader "$1"
    fi
}

umask 022
rm -rf $prefix
mkdir -p $root $prefix/bin
download
for package in "$apt"/cache/archives/{condor_,patchelf_,lib,zlib}*.deb; do dpkg -x "$package" $root; done
while read -r file; do
    use_unpacked_libraries "$root/${file#./}"
done < <(dpkg --fsys-tarfile $apt/cache/archives/condor_*.deb | tar -t)
ln -sf $root/usr/{bin,sbin}/condor_* $prefix/bin/
rm -rf $apt
touch $prefix/ready
