#!/bin/sh
# Writes the man page, from the help of each command.
#
#   man_page.sh PROGRAM PAGE
set -eu
program=$1

# A command's help as a section, and then the sections of the commands that it lists.
describe() {
  help=$("$program" "$@" --help)
  if [ $# -eq 0 ]; then echo '.SH DESCRIPTION'; else echo ".SH \"twinproof $*\""; fi
  printf '%s\n' "$help" | sed -e 's/\\/\\e/g; s/-/\\-/g; s/…/.../g' -e "s/'/\\\\(aq/g" -e 's/`/\\(ga/g' | awk '
    /^$/ { next }
    /^Usage: / { print ".PP\n.B " substr($0, 8) "\n.PP"; next }
    /^[A-Z][A-Za-z ]*:?$/ && NF <= 3 { is_example = /^Example/; sub(/:$/, ""); print ".SS " $0; next }
    is_example { sub(/^ */, ""); print "\\&" $0 "\n.br"; next }
    /^  [^ ]/ {  # the names end at the last gap, unless more names follow it
      sub(/^  /, "")
      meaning = ""
      if (match($0, /   *[^ \\][^ ]*( [^ ]+)*$/)) { meaning = substr($0, RSTART); $0 = substr($0, 1, RSTART - 1) }
      sub(/^ */, "", meaning)
      print ".TP\n\\fB" $0 "\\fP"
      if (meaning != "") print "\\&" meaning
      next
    }
    /^Every command/ { print ".PP" }
    { sub(/^ */, ""); print "\\&" $0 }'
  for name in $(printf '%s\n' "$help" | sed -n '/^Usage:.* COMMAND \[/,/^Every/s/^  \([a-z]*\) .*/\1/p'); do
    describe "$@" "$name"
  done
}

version=$("$program" --version)
{
  cat <<END
.TH TWINPROOF 1 "" "$version"
.nh
.ad l
.SH NAME
twinproof \\- prove that a GPU kernel gives the numbers of its reference, and time it
END
  describe
  cat <<'END'
.SH "SEE ALSO"
The manual is in
.I share/doc/twinproof
of the installation; start at
.IR README.md .
END
} >"$2.$$" # two installs may run at once
mv "$2.$$" "$2"
