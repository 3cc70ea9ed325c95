# Follows the script that sets $manager. $is_root is a command.
section uname; system=$(uname -snrvm); printf '%s\n' "$system"
node=${system#* }; node=${node%% *}
section names
case $node in *.*) ;; *)
	getent -s files hosts "$node" || timeout "$timeout" getent hosts "$node"
	[ $? = 124 ] && say slow_dns ;;
esac
section id; eval "$is_root" && identity='uid=0(root) gid=0' || identity=$(id); printf '%s\n' "$identity"
identity=${identity#uid=}
section passwd; getent passwd "${identity%%[!0-9]*}"
section date; date '+%s %N %z %Z'
say pkg_mgr "$manager"
[ -d /run/systemd/system ] && say systemd
[ /sbin/init -ef /lib/systemd/systemd ] && say systemd
[ -d /etc/init.d ] && say init.d
section bits; getconf LONG_BIT
[ -n "${debian_chroot-}" ] || { [ -e /proc/1/root/. ] && ! [ / -ef /proc/1/root/. ]; } && say chroot
[ -e /sys/kernel/security/apparmor ] && say apparmor
# Python answers -V before it loads anything, in a millisecond or two.
section python
for python in $pythons; do
	command -v "$python" && { "$python" -V 2>&1; break; }
done
# Costs no fork on a host without such facts.
for file in "$fact_path"/*.fact; do
	[ -f "$file" ] || continue
	section "local $file"
	if [ -x "$file" ]; then "$file" </dev/null; else cat "$file"; fi || say "failed $file"
done
