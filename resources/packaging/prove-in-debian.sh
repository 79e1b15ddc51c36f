#!/usr/bin/env bash
# Runs tests/bundle on dist/understudy inside a minimal Debian that has no Python, as an ordinary
# user, from a read-only folder whose path has spaces and accents. Arguments go to pytest.
# It needs root and debootstrap. The tests and the X server stay outside.
set -euo pipefail
cd "$(dirname "$0")/../.."

# What every desktop has already, and so is not in the bundle.
desktop=ca-certificates,fonts-dejavu-core,libdbus-1-3,libegl1,libfontconfig1,libgl1,libglib2.0-0

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
root=$work/root
debootstrap --variant=minbase --include="$desktop" bookworm "$root" >"$work/log" ||
  { cat "$work/log" && exit 1; }
if chroot "$root" dpkg-query --show | grep -E '^(lib)?python|^[^[:space:]]*-dev\b'; then
  echo "This root is not minimal." >&2 && exit 1
fi
chroot "$root" useradd writer
# It reaches the network as this machine does, and trusts whom this machine trusts.
cp /etc/hosts "$root/etc/"
cp -r /usr/local/share/ca-certificates "$root/usr/local/share/"
chroot "$root" update-ca-certificates >"$work/log" 2>&1

export UNDERSTUDY_BUNDLE="$work/Mes téléchargements/Understudy à l'essai"
export UNDERSTUDY_LAUNCHER=$work/as-writer
mkdir -p "$UNDERSTUDY_BUNDLE" "$work/tests" "$root$UNDERSTUDY_BUNDLE" "$root$work/tests"
cp -a dist/understudy/. "$UNDERSTUDY_BUNDLE"

# Each command gets mounts of its own, which end with it.
cat >"$UNDERSTUDY_LAUNCHER" <<EOF
#!/usr/bin/env -S unshare --mount bash -e
chown -hfR $(chroot "$root" id -u writer) "$work/tests" || true
mount --bind -o ro "$UNDERSTUDY_BUNDLE" "$root$UNDERSTUDY_BUNDLE"
mount --bind "$work/tests" "$root$work/tests"
mount --bind -o ro /sys "$root/sys"
mount -t proc proc "$root/proc"
exec $(command -v chroot) --userspec=writer:writer "$root" "\$@"
EOF
chmod +x "$UNDERSTUDY_LAUNCHER"

python3 run.py test tests/bundle --basetemp="$work/tests" "$@"
