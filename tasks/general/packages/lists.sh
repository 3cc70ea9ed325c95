# An emptied folder of lists is not fresh, whatever its time.
eval "$(apt-config shell lists Dir::State::Lists/d state Dir::State/d)"
[ "$lists" ] || { echo "the host has no apt" >&2; exit 1; }
section now; date +%s
section time; stat -c %Y "$lists" "$lists/partial" "$state/periodic/update-success-stamp" 2>/dev/null | sort -n | tail -n 1
section lists; for file in "$lists"/*Packages* "$lists"/*Sources*; do [ ! -e "$file" ] || stat -L -c '%n %s %Y' "$file"; done
