#!/bin/sh
# Installs Understudy for you alone, and puts it in the applications menu. It needs no password.
# With --remove, it takes that away again. Your models and your writing are never touched.
set -eu

here=$(dirname "$(readlink -f "$0")")
program=$HOME/.local/lib/understudy
link=$HOME/.local/bin/understudy
share=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$share/applications/understudy.desktop
types=$share/mime/packages/understudy.xml
icon=$share/icons/hicolor/256x256/apps/understudy.png
drawing=$share/icons/hicolor/scalable/apps/understudy.svg

optionally() {
  "$@" 2>/dev/null || true
}

say() { # A file manager runs this without a terminal.
  echo "$1"
  [ -t 1 ] || optionally notify-send --icon=understudy Understudy "$1"
}

refresh_desktop() {
  optionally update-mime-database "$share/mime"
  optionally update-desktop-database "$share/applications"
  optionally touch -c "$share/icons/hicolor"
}

editor_of() {
  if command -v gio >/dev/null; then
    optionally env LC_ALL=C gio mime "$1" | sed -n '1s/.*: //p'
  else
    optionally xdg-mime query default "$1"
  fi
}

keep_editor() { # Unless one was chosen, a type goes to the program that was installed last.
  if [ -n "$2" ] && [ "$(editor_of "$1")" != "$2" ]; then
    mkdir -p "${XDG_CONFIG_HOME:-$HOME/.config}"
    gio mime "$1" "$2" >/dev/null 2>&1 || optionally xdg-mime default "$2" "$1"
  fi
}

add() {
  plain=$(editor_of text/plain)
  markdown=$(editor_of text/markdown)
  rm -rf "$program.new"
  mkdir -p "$program.new" "${link%/*}"
  cp -RP "$here/." "$program.new"
  chmod -R u+w "$program.new"
  rm -rf "$program"
  mv "$program.new" "$program"
  [ -e "$link" ] || ln -sf "$program/understudy" "$link"

  for file in "$entry" "$types" "$icon" "$drawing"; do
    install -D -m 644 "$program/_internal/${file##*/}" "$file"
  done
  # An entry's command is escaped twice: as a quoted argument, and then as a value.
  quoted=$(printf %s "$program/understudy" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
  sed -i '/^Exec=/d' "$entry"
  printf 'Exec="%s" %%F\n' "$quoted" >>"$entry"
  refresh_desktop
  keep_editor text/plain "$plain"
  keep_editor text/markdown "$markdown"
  say "Understudy is now in your applications menu. You can delete the download."
}

remove() {
  [ "$(readlink "$link")" != "$program/understudy" ] || rm "$link"
  rm -f "$entry" "$types" "$icon" "$drawing"
  rm -rf "$program"
  refresh_desktop
  say "Understudy is removed. Your models are still in $share/Understudy."
}

case "$*" in
  "") deed=add ;;
  --remove) deed=remove ;;
  *) echo "Usage: install.sh [--remove]" >&2 && exit 2 ;;
esac
trap '[ $? -eq 0 ] || { rm -rf "$program.new"; say "That did not work. Is the disk full?"; }' EXIT
"$deed"
