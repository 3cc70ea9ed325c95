if [ -d /run/systemd/system ]; then
	section units; systemctl list-units --no-pager --no-legend --plain --all --full --type service || exit
	section files; systemctl list-unit-files --no-pager --no-legend --full --type service || exit
fi
if command -v service >/dev/null && ! command -v chkconfig >/dev/null; then
	section scripts; service --status-all 2>&1
fi
exit 0
