# shellcheck shell=sh
# Reads "+ PID" and "- PID" as the leaders of trees come and go. At the end of the input, kills the
# members of all trees whose marker begins with ACP_RUN_TREE_$1. "= PID" adds a tree that is only its
# process group.

trap '' HUP INT TERM
export PATH="$PATH:/usr/bin:/bin" LC_ALL=C

members=' ' groups=' '
while read -r change pid; do
  case $change$members in
    +*) members="$members$pid " ;;
    -*" $pid "*) members="${members%%" $pid "*} ${members#*" $pid "}" ;;
  esac
  case $change$groups in
    =*) groups="$groups$pid " ;;
    -*" $pid "*) groups="${groups%%" $pid "*} ${groups#*" $pid "}" ;;
  esac
done
for group in $groups; do kill -s KILL -- "-$group"; done

# `living` prints the id, parent and group of each process. Slim Linux images have no ps.
# The brackets keep the search from finding itself.
marker="[A]CP_RUN_TREE_$1"
if [ -r /proc/self/stat ]; then
  marked() { grep -l "$marker" /proc/[0-9]*/environ | cut -d / -f 3; }
  living() { cat /proc/[0-9]*/stat | sed -n 's/ (.*) [^Z] / /p' | cut -d ' ' -f 1-3; }
else
  marked() { ps -AEww -o pid= -o command= | awk "/$marker/ { print \$1 }"; }
  living() { ps -A -o pid= -o ppid= -o pgid= -o state= | sed /Z/d; }
fi

# Prints those that are members, or whose parent or group leader is, and that are not yet doomed.
# A process shows no marker while it loads a program, so each round looks for them again.
others() {
  members=$members$(marked | tr '\n' ' ')
  living | while read -r pid parent group _; do
    case $doomed in *" $pid "*) continue ;; esac
    case $members$doomed in *" $pid "* | *" $parent "* | *" $group "*) printf '%s ' "$pid" ;; esac
  done
}

# A stopped process starts no other, and its children keep their parent until all are found.
doomed=' '
# shellcheck disable=SC2086 # the lists are split on purpose
{
  while found=$(others) && [ -n "$found" ]; do
    kill -s STOP $found
    doomed=$doomed$found
  done
  kill -s KILL $doomed
}
