# Runs $steps in a session of its own, which the end of the task does
# not reach. Its output goes to files, as a closed pipe would kill it. They lose
# their names at once, so they are gone when it ends, whoever is left by then.
folder=$(mktemp -d) || exit
# shellcheck disable=SC2094 # they are read only once they are written
exec 5>"$folder/out" 6>"$folder/err" 7<"$folder/out" 8<"$folder/err"
rm -r "$folder"
# shellcheck disable=SC2086 # $shell is a command with its words
printf '{\n%s} </dev/null\n' "$steps" | $(command -v setsid) $shell >&5 2>&6 5>&- 6>&- 7<&- 8<&-
status=$?
cat <&7
cat <&8 >&2
exit $status
