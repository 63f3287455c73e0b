#compdef twinproof
# Completion for zsh. It reads the program's own help, so it knows whatever version is installed.

local -a menu=(${~words[1]}) commands
local depth=2
# Only names that a menu lists are passed on: any other word could be a command for `lock` to run.
while commands=(${(f)"$($menu --help 2>/dev/null | sed -n '/^Usage:.* COMMAND \[/,/^Every/s/^  \([a-z]*\)  */\1:/p')"})
  (($#commands && depth < CURRENT)); do
  (($commands[(I)${(b)words[depth]}:*])) || return 1
  menu+=($words[depth++])
done
if [[ $PREFIX == -* ]]; then
  compadd -- ${(f)"$($menu --help 2>/dev/null | grep '^  -' | grep -oE -- '--[a-z][a-z_-]*')"}
elif (($#commands)); then
  _describe command commands
else
  _files
fi
