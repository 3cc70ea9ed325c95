# Adds to a survey what stat itself does not tell of $item. The switches are true or false.
section access
[ -r "$item" ] && printf r
[ -w "$item" ] && printf w
[ -x "$item" ] && printf x
if [ -e "$item" ] || [ -L "$item" ]; then
	if $follow; then links=-L; else links=-h; fi
	$mime && section mime && file -b --mime $links "$item" 2>/dev/null
	$attributes && section attributes && lsattr -vd "$item" 2>/dev/null
	$checksum && { $follow || [ ! -L "$item" ]; } && [ -f "$item" ] && [ -r "$item" ] && section checksum && "${algorithm}sum" <"$item"
	$md5 && [ -f "$item" ] && section md5 && md5sum <"$item" 2>/dev/null
fi
