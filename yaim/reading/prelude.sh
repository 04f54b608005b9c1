# shellcheck shell=bash disable=SC2139,SC2154
# What bash knows before it reads a site's files. It reports on descriptor 9, in records of three
# fields that each end with NUL.
exec 9>&1 >/dev/null

# An alias, because inside a function `declare` would make the site's variables local.
shopt -s expand_aliases
alias source='builtin source "$__yaim_include"' .='builtin source "$__yaim_include"'

__yaim_report() { builtin printf '%s\0' "$1" "${2-}" "${3-}" >&9; }

# Report every variable, and then which file left them so.
__yaim_dump() {
    local IFS=$' \n' __yaim_name __yaim_all
    for __yaim_name in $(builtin compgen -v); do
        __yaim_all="${__yaim_name}[*]"
        __yaim_report variable "$__yaim_name" "${!__yaim_all-}"
    done
    __yaim_report "$@"
}

# These are for a site's own functions.
requires() {
    local name
    for name; do __yaim_report requires "$name"; done
}
yaimgridenv_set() { __yaim_report setenv "$1" "${2-}"; }
yaimlog() { echo "$*"; }
