# The distribution decides first, since Debian has a dnf package and Fedora an apt.
manager=unknown candidates='dnf yum zypper apt-get'
[ -r /etc/os-release ] && while IFS='=' read -r key text; do
	case $key=$text in
	ID=*debian*|ID=*ubuntu*|ID_LIKE=*debian*|ID_LIKE=*ubuntu*) candidates='apt-get dnf yum zypper' ;;
	ID=*suse*|ID=*sles*|ID_LIKE=*suse*) candidates='zypper dnf yum apt-get' ;;
	esac
done </etc/os-release
for candidate in $candidates; do
	if command -v "$candidate" >/dev/null; then manager=${candidate%-get}; break; fi
done
