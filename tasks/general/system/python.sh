# Python answers -V before it loads anything, in a millisecond or two.
section python
for python in $pythons; do
	command -v "$python" && { "$python" -V 2>&1; break; }
done
