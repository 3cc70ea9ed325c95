file=${file:-${home%/}/.ssh/authorized_keys}
say path "$file"
if [ -L "$file" ] || [ -L "${file%/*}" ]; then say linked; fi
for folder in "${file%/*}" "$home"; do
	[ ! -d "$folder" ] || [ -x "$folder" ] || say closed
done
