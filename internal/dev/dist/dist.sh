#!/bin/sh
# Builds the release files into dist/. make dist runs it, with VERSION and bin/rdmarun ready.
set -eu
umask 022
go=${GO:-go}
nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.46.3
recipe=$PWD/internal/dev/dist/nfpm.yaml out=$PWD/dist

# A package's version starts with a digit and has no hyphen. Without a tag, the commit's time orders builds.
case $VERSION in
v[0-9]*.* | [0-9]*.*) number=${VERSION#v} ;;
*) number=0.0.0+$(git log -1 --format=%ct 2>/dev/null || date +%s).${VERSION:-devel} ;;
esac
# A release candidate sorts before its release, and a later commit after it.
number=$(printf %s "$number" | sed 's/-\([0-9][0-9]*-g\)/+\1/; s/^\([0-9.]*\)-\([a-z]*[0-9]\)/\1~\2/; s/-/./g')

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
rm -rf "$out"
mkdir "$out" "$work/root" "$work/root/bin"
GOBIN=$work "$go" install "$nfpm"
internal/dev/dist/share.sh bin/rdmarun "$work/root"
gzip -9n "$work/root/share/man/man1/rdmarun.1"

for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do
	system=${platform%/*} processor=${platform#*/}
	CGO_ENABLED=0 GOOS=$system GOARCH=$processor \
		"$go" build -trimpath -ldflags "-s -w -X main.version=${VERSION:-devel}" -o "$work/root/bin/rdmarun" ./cmd/rdmarun
	cp "$work/root/bin/rdmarun" "$out/rdmarun-$system-$processor"
	[ "$system" = linux ] || continue
	internal/dev/dist/notices.sh "$work/root/bin/rdmarun" >"$work/root/share/doc/rdmarun/NOTICES"
	for packager in deb rpm; do
		(cd "$work/root" && ARCH=$processor NUMBER=$number "$work/nfpm" package --config "$recipe" --packager $packager --target "$out")
	done
done

internal/dev/dist/notices.sh "$out"/rdmarun-linux-* "$out"/rdmarun-darwin-* >"$out/NOTICES"

cd "$out"
if command -v sha256sum >/dev/null; then
	sha256sum rdmarun* >SHA256SUMS
else
	shasum -a 256 rdmarun* >SHA256SUMS
fi
cat SHA256SUMS
