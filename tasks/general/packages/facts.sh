list_apt() {
	command -v dpkg-query >/dev/null || return 0
	section apt
	dpkg-query --show --showformat='${Package}\t${Version}\t${Architecture}\t${Section}\t${db:Status-Status}\n' || exit
}
list_rpm() {
	command -v rpm >/dev/null || return 0
	section rpm
	rpm -qa --nodigest --nosignature --qf '%{NAME}\t%{VERSION}\t%{ARCH}\t%{RELEASE}\t%{EPOCH}\n' || exit
}
