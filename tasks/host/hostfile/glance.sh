# A glance is a survey that sh answers by itself, which spares starting stat. It serves where
# all that is asked for is missing, and the user is root, whose ids need no looking up.
# Only an open that fails for want of the file proves it missing: test is false on any error,
# and a host that shares the file system may make the file meanwhile.
missing() {
	for item; do [ ! -e "$item" ] && [ ! -L "$item" ] || return; done
}
plain() {
	for item; do missing "$item" || { [ -d "$item" ] && [ ! -L "$item" ] && [ ! -g "$item" ]; } || return; done
}
prove_missing() {
	for item; do ! true <"$item" || echo "it is there after all" >&2; done
}
list_folders() {
	say glanced
	for item; do if [ -d "$item" ]; then say folder "$item"; else prove_missing "$item"; fi; done
}
