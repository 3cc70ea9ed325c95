# Virtual functions beside their own card, and functions lent to a guest, are not the host's to set up.
section functions
for function in "$root"/sys/bus/pci/devices/*; do
	{ read -r class <"$function/class" && read -r vendor <"$function/vendor" && read -r device <"$function/device"; } 2>/dev/null || continue
	case $class in 0x02* | 0x0c06*) ;; *) continue ;; esac
	if [ -e "$function/physfn" ] || [ -e "$root/sys/bus/pci/drivers/vfio-pci/${function##*/}" ]; then continue; fi
	# shellcheck disable=SC2046 # the names are to be words of one line
	echo "${function##*/}" "$vendor" "$device" $(ls "$function/infiniband" 2>/dev/null)
done
