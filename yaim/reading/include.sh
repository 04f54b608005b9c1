# shellcheck shell=bash disable=SC1090
# Source a site's file as if it had been saved on Unix. Bash sees only a pipe, so the lines on
# standard error say which file its complaints are about.
if [[ ! -r $1 || -d $1 ]]; then
    echo "yaim:unreadable $1" >&2
    return 1
fi
if command -p grep -qaP '\x00' -- "$1"; then
    echo "yaim:binary $1" >&2
    return 1
fi
echo "yaim:enter $1" >&2
__yaim_source=("$1" "${__yaim_source[@]}")
builtin source <(
    command -p sed -e '1s/^\xEF\xBB\xBF//; s/\r$//; s/\r/\n/g; s/BASH_SOURCE/__yaim_source/g' -- "$1"
) "${@:2}"
set -- $?
__yaim_source=("${__yaim_source[@]:1}")
echo "yaim:leave" >&2
return "$1"
