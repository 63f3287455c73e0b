# Completion for fish. It reads the program's own help, so it knows whatever version is installed.

function __twinproof_commands
    $argv --help 2>/dev/null | sed -n '/^Usage:.* COMMAND \[/,/^Every/s/^  \([a-z]*\)  */\1\t/p'
end

function __twinproof_words
    set -l words (commandline -opc)
    set -l menu $words[1]
    # Only names that a menu lists are passed on: any other word could be a command for `lock` to run.
    for word in $words[2..]
        contains -- $word (__twinproof_commands $menu | cut -f1); or break
        set -a menu $word
    end
    if string match -q -- '-*' (commandline -ct)
        $menu --help 2>/dev/null | grep '^  -' | grep -oE -- '--[a-z][a-z_-]*'
    else
        __twinproof_commands $menu
    end
end

complete -c twinproof -a '(__twinproof_words)'
