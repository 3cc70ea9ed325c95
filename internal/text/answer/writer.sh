say() { printf '\0MARK%s\0%s\0MARK\0' "$1" "${2-}"; }
section() { printf '\0MARK%s\0' "$1"; }
say_lines() { while IFS= read -r line || [ "$line" ]; do say "$1" "$line"; done; }
