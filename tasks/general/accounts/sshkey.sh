# Describes $key, which may be relative to $home.
case $key in /*) ;; *) key=${home%/}/$key ;; esac
say key "$key"
[ ! -d "$home" ] || say home
if [ -e "$key" ] || [ -e "$key.pub" ]; then say exists; fi
[ ! -L "${key%/*}" ] || say linked
section fingerprint
if ssh-keygen -l -f "$key.pub" 2>/dev/null && [ ! -L "$key.pub" ]; then section public; cat "$key.pub" 2>/dev/null; fi
