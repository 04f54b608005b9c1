#!/bin/sh
# The fork batch system. It has no daemon: each job has a detached shell of its own.
#
#   queue.sh submit ID NAME SLOTS WALL_SECONDS queued|held <SCRIPT
#   queue.sh status
#   queue.sh cancel|hold|release|suspend|resume ID...
#
# FORK_SLOTS, FORK_MAX_JOBS and FORK_KILL_AFTER configure it. FORK_USER, FORK_GROUP and
# FORK_BOOTED spare it the processes that tell the caller and the time. Beside this file:
#
#   jobs/ID/script   what to run; a lock on it guards every change to the job
#   jobs/ID/job      a line for each state that the job has had, the last being current
#   running/ID       marks a job that holds slots; waiting jobs line up on a lock on running/
#   accounting/USER  a line for each job that has left
set -u
root=${0%/*}

# Any account can write a job's line, and every other reads it. An id becomes a path, and bash
# would run a command that it found in a sum.
load() {
    line=
    [ -f "$root/jobs/$1/job" ] || return
    { while read -r next; do line=$next; done <"$root/jobs/$1/job"; } 2>/dev/null
    [ -n "$line" ] || return
    read -r id name user state slots wall submitted start supervisor leader <<END
$line
END
    [ "$id" = "$1" ] || line=
    case $slots in '' | 0* | *[!0-9]* | ??????????*) line= ;; esac
    case $supervisor$leader in *[!0-9:-]*) line= ;; esac
    [ -n "$line" ]
}

save() {
    state=$1
    echo "$id $name $user $state $slots $wall $submitted $start $supervisor $leader" \
        >>"$root/jobs/$id/job"
}

# Only the account that made a job changes it.
# shellcheck disable=SC3067
lock() {
    [ -O "$root/jobs/$1" ] || return
    { command exec 9<"$root/jobs/$1/script"; } 2>/dev/null && flock 9 && load "$1"
}

unlock() {
    exec 9<&-
}

# Sets $process to PID:BIRTH, which stays unique when the kernel reuses the id.
# shellcheck disable=SC2086
identify() {
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
    set -- "$1" ${stat##*) }
    process=$1:${21-}
    [ "${2-}" != Z ]
}

is_alive() {
    identify "${1%:*}" && [ "$process" = "$1" ]
}

is_orphan() {
    [ "$state" != held ] && ! is_alive "$supervisor" && ! is_alive "$leader"
}

one_word() {
    word=$1
    case $1 in *' '*) word=$(echo "$1" | tr ' ' _) ;; esac
}

# Sets $now. FORK_BOOTED is when /proc/uptime was 0, in hundredths of a second.
read_clock() {
    if [ -n "${FORK_BOOTED-}" ] && read -r up _ </proc/uptime; then
        now=$((${up%.*} + (FORK_BOOTED + 1${up#*.} - 100) / 100))
    else
        now=$(date +%s)
    fi
}

# Log the locked job and take it out of the queue: VERDICT [EXIT_STATUS CPU_TIMES]
retire() {
    read -r host </proc/sys/kernel/hostname
    one_word "${FORK_GROUP:-$(id -gn)}"
    read_clock
    echo "$id $name $user $word $host $slots $submitted $start $now" \
        "$1 ${2:-0} ${3:-0m0s 0m0s}" >>"$root/accounting/$user"
    rm -rf "$root/jobs/$id" "$root/running/$id"
}

start_supervisor() {
    setsid sh "$0" supervise "$id" "$slots" "$callers_umask" </dev/null >/dev/null 2>&1 9<&- &
    identify $! && supervisor=$process
}

# End a waiting job's shell, with the flock or sleep that it is in.
dequeue() {
    ! is_alive "$supervisor" || kill -s KILL -- "${supervisor%:*}" "-${supervisor%:*}" 2>/dev/null
}

submit() {
    # The same job, sent again.
    load "$1" && [ "$name" = "$2" ] && return
    id=$1 name=$2 slots=$3 wall=$4 wanted=$5 start=0 supervisor=- leader=-
    set -- "$root"/jobs/*/job
    if [ $# -ge "$FORK_MAX_JOBS" ] && [ -e "$1" ]; then
        echo "the queue already holds $# jobs" >&2
        exit 75
    fi
    if [ -s "$root/jobs/$id/job" ]; then
        echo "the queue already holds another job $id" >&2
        exit 1
    fi
    # What a submit that was cut short has left.
    [ ! -e "$root/jobs/$id" ] || rm -r "$root/jobs/$id" || exit 1
    store_job || { dequeue; rm -rf "$root/jobs/$id"; exit 75; }
}

store_job() {
    mkdir "$root/jobs/$id" && umask 077 && command exec 9>"$root/jobs/$id/script" || return
    umask 022 && flock 9 || return
    [ "$wanted" = held ] || start_supervisor
    cat >&9 || return
    one_word "${FORK_USER:-$(id -un)}"
    read_clock
    user=$word submitted=$now
    save "$wanted"
}

# Whether the needed slots are free, leaving out the running jobs for which $1 succeeds.
has_room() {
    used=0
    for mark in "$root"/running/*; do
        load "${mark##*/}" && ! "$1" && used=$((used + slots))
    done
    [ $((used + needed)) -le "$FORK_SLOTS" ]
}

await_slots() {
    needed=$1
    exec 8<"$root/running" && flock 8
    has_room false || until has_room is_orphan; do sleep 0.1; done
}

# A process that is killed with its parent is in nobody's `times`, so add up the group's first.
# shellcheck disable=SC2086,SC2329
kill_group() {
    ticks=0
    for entry in /proc/[0-9]*; do
        read -r stat <"$entry/stat" || continue
        set -- ${stat##*) }
        [ $# -lt 16 ] || [ "$3" != "$group" ] || ticks=$((ticks + ${12} + ${13} + ${14} + ${15}))
    done
    echo "0m$(((ticks + 50) / 100))s 0m0s" >"$root/jobs/$id/killed"
    kill -s KILL -- "-$group"
}

# shellcheck disable=SC2329
stop() {
    [ "$verdict" = exited ] || return 0
    verdict=$1
    kill -s TERM -- "-$group" || kill -s TERM "$group"
    kill -s CONT -- "-$group"
    (sleep "$FORK_KILL_AFTER" && kill_group) 8<&- 9<&- &
}

supervise() {
    await_slots "$2" && lock "$1" || exit
    # A command that was cut short may have left this shell behind.
    [ "$state:${supervisor%:*}" = "queued:$$" ] || exit

    verdict=exited
    trap 'stop cancelled' USR1
    trap 'stop walltime' ALRM
    umask "$3"
    setsid env -i FORK_JOB_ID="$id" HOME="${HOME-}" LOGNAME="$user" USER="$user" PATH="$PATH" \
        ${LANG:+"LANG=$LANG"} ${TMPDIR:+"TMPDIR=$TMPDIR"} sh "$root/jobs/$id/script" 8<&- 9<&- &
    group=$!
    umask 022
    identify $group && leader=$process
    read_clock
    start=$now
    save running
    true 3<>"$root/running/$id"
    exec 8<&- 9<&-
    [ "$wall" = 0 ] || (sleep "$wall" && kill -s ALRM $$) &

    # A signal ends a wait early.
    while wait $group; status=$?; kill -0 $group; do :; done
    trap '' USR1 ALRM TERM
    kill -s KILL -- "-$group"
    kill -s TERM 0 # the timers
    lock "$id" || exit
    times >"$root/jobs/$id/times"
    { read -r _ && read -r cpu; } <"$root/jobs/$id/times"
    [ ! -s "$root/jobs/$id/killed" ] || read -r cpu <"$root/jobs/$id/killed"
    retire "$verdict" $status "$cpu"
}

# The number of a group that died out may be another's by now, so a member must name the job.
# shellcheck disable=SC2086
kill_survivors() {
    for entry in /proc/[0-9]*; do
        read -r stat <"$entry/stat" || continue
        set -- ${stat##*) }
        [ "${3-}" = "${leader%:*}" ] || continue
        ! tr '\0' '\n' <"$entry/environ" | grep -Fqx "FORK_JOB_ID=$id" || kill -s KILL -- "-$3"
    done 2>/dev/null
}

# Only its own account can end an orphan, so any other names that account.
# shellcheck disable=SC3067
end_orphan() {
    if lock "$id"; then
        is_orphan && { kill_survivors; retire lost; }
    elif [ ! -O "$1" ]; then
        stat -c 'orphan %U' "$1" 2>/dev/null
    fi
    unlock
}

# The line of a job that is being submitted or retired may come or go meanwhile.
report_spoilt() {
    case $1 in *[!0-9]*) return ;; esac
    [ -s "$root/jobs/$1/job" ] || return
    load "$1" || [ ! -s "$root/jobs/$1/job" ] || echo "$1 in $root/jobs"
}

status() {
    for job in "$root"/jobs/*; do
        load "${job##*/}" || { report_spoilt "${job##*/}"; continue; }
        seen=$line
        # A second look tells a job whose shell died from one that changed meanwhile.
        if is_orphan && load "$id" && [ "$line" = "$seen" ]; then
            end_orphan "$job"
        elif [ -n "$line" ]; then
            echo "$id $name $user $state $slots $submitted $start"
        fi
    done
}

control() {
    case $1:$state in
    cancel:queued | cancel:held) retire cancelled && dequeue ;;
    cancel:*)
        if is_alive "$supervisor"; then
            kill -s USR1 "${supervisor%:*}"
        elif is_alive "$leader"; then
            kill -s KILL -- "-${leader%:*}"
        fi
        ;;
    hold:queued) save held && dequeue ;;
    release:held) start_supervisor; save queued ;;
    suspend:running) kill -s STOP -- "-${leader%:*}" && save suspended ;;
    resume:suspended) kill -s CONT -- "-${leader%:*}" && save running ;;
    hold:held | release:* | suspend:suspended | resume:running) ;;
    *) echo "$id the job is $state" ;;
    esac
}

control_job() {
    if lock "$2"; then
        control "$1"
    elif load "$2"; then
        echo "$2 the job belongs to $user"
    fi
    unlock
}

action=$1
shift
case $action in submit | release) callers_umask=$(umask) ;; esac
umask 022
case $action in
submit) submit "$@" ;;
supervise) supervise "$@" ;;
status) status ;;
*)
    # Running jobs come last, or those that wait would start in the slots that a cancel frees.
    for each; do
        shift
        if [ -e "$root/running/$each" ]; then
            set -- "$@" "$each"
        else
            control_job "$action" "$each"
        fi
    done
    for each; do control_job "$action" "$each"; done
    ;;
esac
exit 0
