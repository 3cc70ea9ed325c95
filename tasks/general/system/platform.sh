# Follows the script that sets $manager. $is_root is a command.
section uname; system=$(uname -snrvm); printf '%s\n' "$system"
node=${system#* }; node=${node%% *}
section names
case $node in *.*) ;; *)
	getent -s files hosts "$node" || timeout "$timeout" getent hosts "$node"
	[ $? = 124 ] && section slow_dns ;;
esac
section id; eval "$is_root" && identity='uid=0(root) gid=0' || identity=$(id); printf '%s\n' "$identity"
identity=${identity#uid=}
section passwd; getent passwd "${identity%%[!0-9]*}"
section date; date '+%s %N %z %Z'
say pkg_mgr "$manager"
[ -d /run/systemd/system ] && section systemd
[ /sbin/init -ef /lib/systemd/systemd ] && section systemd
[ -d /etc/init.d ] && section init.d
section bits; getconf LONG_BIT
[ -n "${debian_chroot-}" ] || { [ -e /proc/1/root/. ] && ! [ / -ef /proc/1/root/. ]; } && section chroot
[ -e /sys/kernel/security/apparmor ] && section apparmor
