# Slurm's jobs inherit the limit of its daemon.
section login
# shellcheck disable=SC3045 # every shell of Linux has it
ulimit -l
section slurmd
# shellcheck disable=SC2013 # the paths hold no space
for file in $(grep -lxs slurmd "$root"/proc/[0-9]*/comm); do
	sed -n 's/^Max locked memory  *[^ ]*  *\([^ ]*\).*/\1/p' "${file%/comm}/limits"; break
done 2>/dev/null
