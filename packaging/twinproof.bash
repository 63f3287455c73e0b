# Completion for bash. It reads the program's own help, so it knows whatever version is installed.
# shellcheck shell=bash

_twinproof() {
  local word=${COMP_WORDS[COMP_CWORD]} depth=1 names
  local -a menu=("${COMP_WORDS[0]/#\~/$HOME}")
  # Only names that a menu lists are passed on: any other word could be a command for `lock` to run.
  while names=$("${menu[@]}" --help 2>/dev/null | sed -n '/^Usage:.* COMMAND \[/,/^Every/s/^  \([a-z]*\) .*/\1/p') &&
    [[ -n $names ]] && ((depth < COMP_CWORD)); do
    grep -qxF -- "${COMP_WORDS[depth]}" <<<"$names" || return
    menu+=("${COMP_WORDS[depth++]}")
  done
  if [[ $word == -* ]]; then
    names=$("${menu[@]}" --help 2>/dev/null | grep '^  -' | grep -oE -- '--[a-z][a-z_-]*' | sort -u)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$names" -- "$word")
}

complete -o default -F _twinproof twinproof
