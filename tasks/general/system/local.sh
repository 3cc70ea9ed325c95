# Costs no fork on a host without such facts.
for file in "$fact_path"/*.fact; do
	[ -f "$file" ] || continue
	section "local $file"
	if [ -x "$file" ]; then "$file" </dev/null; else cat "$file"; fi || section "failed $file"
done
