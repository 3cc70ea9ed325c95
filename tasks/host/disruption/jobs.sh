# Gives the title of each step of a Slurm job. It expects $root.
# named takes the place of its shell, so it goes inside $( ).
named() { cd "$root/proc" 2>/dev/null && exec grep -lxsE "$1" [0-9]*/comm; }
for file in $(named slurmstepd); do
	say step "$(tr '\0\n' '  ' <"$root/proc/${file%/comm}/cmdline")"
done 2>/dev/null
