# Describes the module $name, which may be an alias.
real=$(modinfo -F name "$name" 2>/dev/null | head -n 1); name=${real:-$name}
say name "$name"
section state; module_state "$name"
section depends; modinfo -F depends "$name" 2>/dev/null
section drivers; for link in "$root"/sys/class/net/*/device/driver/module; do link=$(readlink "$link") && echo "${link##*/}"; done
section parameters; (cd "$root/sys/module/$name/parameters" && grep -s -- '' /dev/null *) 2>/dev/null
