#!/bin/bash
# Prints the word that a shell makes of the end of LINE, with the completions that are installed under SHARE.
#
#   complete.sh bash|zsh|fish SHARE LINE
set -eu
export share=$2 line=$3

# shellcheck disable=SC2016 # the other shells expand these
case $1 in
  bash)
    # shellcheck source=packaging/twinproof.bash
    . "$share/bash-completion/completions/twinproof"
    read -ra COMP_WORDS <<<"$line"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    read -r _ _ _ _ completer _ < <(complete -p twinproof)
    "$completer" || true
    printf '%s\n' "${COMPREPLY[@]}"
    ;;
  fish) fish --no-config -c 'source $share/fish/vendor_completions.d/twinproof.fish; complete -C $line' | cut -f1 ;;
  zsh) # It completes only on a terminal. Return then writes down the last word.
    zsh -fc '
      zmodload zsh/zpty
      zpty shell zsh -fi
      zpty -w shell "fpath+=(\$share/zsh/site-functions); autoload compinit; compinit -Du; print ready-\$((1 + 1))"
      zpty -w shell "keep() { print -r -- \${\${(z)BUFFER}[-1]} >word; exit }; zle -N accept-line keep"
      zpty -r shell seen "*ready-2*"
      zpty -w shell "$line"$'\''\t'\''
      zpty -r shell >/dev/null
      cat word'
    ;;
esac
